#include "parity/coverage.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/json.h"
#include "host/text.h"
#include "report/formats.h"

namespace twinproof::parity {
namespace {

using enum Cell::Verdict;

std::string describe(const Cell& cell, const Backend& backend) {
  if (cell.verdict == kProven) return fmt::format("proven ({})", cell.cases);
  if (cell.verdict == kFailed) return fmt::format("FAILED ({} of {})", cell.failed_cases, cell.cases);
  return "skipped: " + backend.absent().substr(0, backend.absent().find(':'));
}

}  // namespace

bool Coverage::has(Cell::Verdict verdict) const {
  return std::ranges::any_of(
      rows, [&](const Row& row) { return std::ranges::count(row.cells, verdict, &Cell::verdict) > 0; });
}

std::string Coverage::text() const {
  std::string failures;
  std::vector<std::vector<std::string>> matrix = {{"METRIC"}};
  for (const Backend& backend : backends) matrix[0].push_back(backend.name());
  std::vector<size_t> proven(backends.size());
  for (const Row& row : rows) {
    matrix.push_back({row.metric});
    for (size_t b = 0; b < backends.size(); ++b) {
      const Cell& cell = row.cells[b];
      matrix.back().push_back(describe(cell, backends[b]));
      proven[b] += cell.verdict == kProven ? 1 : 0;
      if (cell.verdict != kFailed) continue;
      failures += fmt::format("FAILED {} on {}: {}\n  To replay: {}\n\n", row.metric, backends[b].name(),
                              cell.problem, cell.replay);
    }
  }
  std::string text = failures + report::columns(matrix) + "\n";
  for (size_t b = 0; b < backends.size(); ++b) {
    const Backend& backend = backends[b];
    text += backend.absent().empty()
                ? fmt::format("{}: {} of {} identical, on {}\n", backend.name(), proven[b], rows.size(),
                              backend.hardware())
                : fmt::format("{}: skipped, {}\n", backend.name(), host::one_line(backend.absent()));
  }
  return has(kProven) || has(kFailed) ? text : text + "Nothing was proved.\n";
}

std::string Coverage::json() const {
  constexpr int kVersion = 1;
  constexpr std::array kVerdicts = {"proven", "failed", "skipped"};
  host::Json root = {{"version", kVersion}};
  for (size_t b = 0; b < backends.size(); ++b) {
    host::Json& backend = root["backends"][backends[b].name()];
    backend = {{"hardware", backends[b].hardware()}, {"absent", backends[b].absent()}};
    for (const Row& row : rows) {
      const Cell& cell = row.cells[b];
      backend["metrics"][row.metric] = {{"verdict", kVerdicts[static_cast<size_t>(cell.verdict)]},
                                        {"cases", cell.cases},
                                        {"failed_cases", cell.failed_cases},
                                        {"problem", cell.problem},
                                        {"replay", cell.replay}};
    }
  }
  return root.dump(1, ' ', false, host::Json::error_handler_t::replace) + "\n";
}

}  // namespace twinproof::parity
