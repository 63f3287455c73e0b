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
  return "skipped: " +
         (backend.absent().empty() ? "no fp64" : backend.absent().substr(0, backend.absent().find(':')));
}

using Rows = std::vector<Coverage::Row>;

std::string failures_in(const Rows& rows, const std::vector<Backend>& backends) {
  std::string text;
  for (const Coverage::Row& row : rows) {
    for (size_t b = 0; b < backends.size(); ++b) {
      const Cell& cell = row.cells[b];
      if (cell.verdict == kFailed)
        text += fmt::format("FAILED {} on {}: {}\n  To replay: {}\n\n", row.name, backends[b].name(),
                            cell.problem, cell.replay);
    }
  }
  return text;
}

std::string matrix_of(const char* heading, const Rows& rows, const std::vector<Backend>& backends) {
  if (rows.empty()) return "";
  std::vector<std::vector<std::string>> matrix = {{heading}};
  for (const Backend& backend : backends) matrix[0].push_back(backend.name());
  for (const Coverage::Row& row : rows) {
    matrix.push_back({row.name});
    for (size_t b = 0; b < backends.size(); ++b) matrix.back().push_back(describe(row.cells[b], backends[b]));
  }
  return report::columns(matrix) + "\n";
}

std::string share_proven(const Rows& rows, size_t backend) {
  const auto is_proven = [&](const Coverage::Row& row) { return row.cells[backend].verdict == kProven; };
  return fmt::format("{} of {}", std::ranges::count_if(rows, is_proven), rows.size());
}

}  // namespace

bool Coverage::has(Cell::Verdict verdict) const {
  const auto has_it = [&](const Row& row) {
    return std::ranges::count(row.cells, verdict, &Cell::verdict) > 0;
  };
  return std::ranges::any_of(metrics, has_it) || std::ranges::any_of(operations, has_it);
}

std::string Coverage::text() const {
  std::string text = failures_in(metrics, backends) + failures_in(operations, backends) +
                     matrix_of("METRIC", metrics, backends) + matrix_of("OPERATION", operations, backends);
  for (size_t b = 0; b < backends.size(); ++b) {
    const Backend& backend = backends[b];
    std::vector<std::string> shares;
    if (!metrics.empty()) shares.push_back(share_proven(metrics, b) + " identical");
    if (!operations.empty()) shares.push_back(share_proven(operations, b) + " operations identical");
    text +=
        backend.absent().empty()
            ? fmt::format("{}: {}, on {}\n", backend.name(), fmt::join(shares, ", and "), backend.hardware())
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
    for (const auto& [family, rows] : {std::pair{"metrics", &metrics}, {"operations", &operations}}) {
      for (const Row& row : *rows) {
        const Cell& cell = row.cells[b];
        backend[family][row.name] = {{"verdict", kVerdicts[static_cast<size_t>(cell.verdict)]},
                                     {"cases", cell.cases},
                                     {"failed_cases", cell.failed_cases},
                                     {"problem", cell.problem},
                                     {"replay", cell.replay}};
      }
    }
  }
  return root.dump(1, ' ', false, host::Json::error_handler_t::replace) + "\n";
}

}  // namespace twinproof::parity
