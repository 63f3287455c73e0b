#include <fmt/format.h>

#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"

namespace twinproof::report {

std::string tsv(const RunResult& run) {
  using base::spreadsheet_text;
  std::string text;
  for (const EntryResult& entry : run.entries) {
    text += fmt::format("{}\t{}\t{}\t{}\n", spreadsheet_text(entry.row), spreadsheet_text(entry.backend),
                        name_of(entry.verdict), spreadsheet_text(notes(entry)));
  }
  return text;
}

std::string host_text(const RunResult& run) {
  std::string text;
  for (const auto& [label, value] : host_facts(run)) text += fmt::format("{}: {}\n", label, value);
  return text;
}

}  // namespace twinproof::report
