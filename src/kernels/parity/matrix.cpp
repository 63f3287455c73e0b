#include "kernels/parity/matrix.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "kernels/parity/graph_cases.h"
#include "kit/report/formats.h"

namespace twinproof::parity {
namespace {

using report::EntryResult;

bool is_operation(const EntryResult& entry) { return std::ranges::count(operation_names(), entry.row) > 0; }

std::string problem_of(const EntryResult& entry) {
  if (entry.verdict == report::Verdict::kError) return entry.reason;
  return entry.verdict == report::Verdict::kFail ? entry.steps.at(0).problems.at(0) : "";
}

std::string cell_text(const EntryResult& entry) {
  using enum report::Verdict;
  if (entry.verdict == kSkip) return "skipped: " + entry.reason.substr(0, entry.reason.find(':'));
  if (entry.verdict == kError) return "ERROR";
  const report::StepResult& step = entry.steps.at(0);
  return entry.verdict == kPass ? fmt::format("proven ({})", step.cases)
                                : fmt::format("FAILED ({} of {})", step.failed_cases, step.cases);
}

/// Returns the matrix of one family of kernels, and adds its share to what `shares` says of each backend.
std::string family_text(const report::RunResult& run, const std::vector<std::string>& backends,
                        bool operations, std::vector<std::vector<std::string>>& shares) {
  std::vector<std::vector<std::string>> rows = {backends};
  rows[0].insert(rows[0].begin(), operations ? "OPERATION" : "METRIC");
  std::vector<size_t> proven(backends.size());
  for (const EntryResult& entry : run.entries) {
    if (is_operation(entry) != operations) continue;
    if (rows.back()[0] != entry.row)
      rows.emplace_back(rows[0].size(), "in another shard").front() = entry.row;
    const size_t column = std::ranges::find(backends, entry.backend) - backends.begin();
    rows.back()[column + 1] = cell_text(entry);
    proven[column] += entry.verdict == report::Verdict::kPass ? 1 : 0;
  }
  if (rows.size() == 1) return "";
  for (size_t b = 0; b < backends.size(); ++b)
    shares[b].push_back(
        fmt::format("{} of {} {}identical", proven[b], rows.size() - 1, operations ? "operations " : ""));
  return report::columns(rows) + "\n";
}

}  // namespace

std::string matrix_text(const report::RunResult& run) {
  std::string text;
  std::vector<std::string> backends;
  for (const EntryResult& entry : run.entries) {
    if (std::ranges::count(backends, entry.backend) == 0) backends.push_back(entry.backend);
    if (problem_of(entry).empty()) continue;
    const bool has_failed = entry.verdict == report::Verdict::kFail;
    text += fmt::format("{} {} on {}: {}\n{}\n", has_failed ? "FAILED" : "ERROR", entry.row, entry.backend,
                        problem_of(entry), has_failed ? "  To replay: " + entry.replay + "\n" : "");
  }
  std::vector<std::vector<std::string>> shares(backends.size());
  for (const bool operations : {false, true}) text += family_text(run, backends, operations, shares);
  for (size_t b = 0; b < backends.size(); ++b) {
    const auto found = run.host.backends.find(backends[b]);
    if (found == run.host.backends.end()) continue;
    const report::BackendRecord& record = found->second;
    text += record.absent.empty()
                ? fmt::format("{}: {}, on {}\n", backends[b], fmt::join(shares[b], ", and "), record.engine)
                : fmt::format("{}: skipped, {}\n", backends[b], base::one_line(record.absent));
  }
  return run.has_checked() ? text : text + "Nothing was proved.\n";
}

std::string matrix_json(const report::RunResult& run) {
  constexpr int kVersion = 1;
  constexpr std::array kVerdicts = {"proven", "failed", "error",
                                    "skipped"};  // in the order of report::Verdict
  base::Json root = {{"version", kVersion}};
  for (const auto& [name, record] : run.host.backends)
    root["backends"][name] = {{"hardware", record.engine}, {"absent", record.absent}};
  for (const EntryResult& entry : run.entries) {
    const report::StepResult step = entry.steps.empty() ? report::StepResult{} : entry.steps.front();
    root["backends"][entry.backend][is_operation(entry) ? "operations" : "metrics"][entry.row] = {
        {"verdict", kVerdicts.at(static_cast<size_t>(entry.verdict))},
        {"cases", step.cases},
        {"failed_cases", step.failed_cases},
        {"problem", problem_of(entry)},
        {"replay", entry.replay}};
  }
  return root.dump(1, ' ', false, base::Json::error_handler_t::replace) + "\n";
}

}  // namespace twinproof::parity
