#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/report/comparison_report.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"

namespace twinproof::report {
namespace {

/// Characters, not counting colour codes.
size_t width_of(std::string_view text) {
  size_t width = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\033') {
      i = std::min(text.find('m', i), text.size());
    } else if ((text[i] & 0xC0) != 0x80) {
      ++width;
    }
  }
  return width;
}

std::string coloured(Verdict verdict, bool colour) {
  const int code = verdict == Verdict::kPass                                 ? 32
                   : verdict == Verdict::kFail || verdict == Verdict::kError ? 31
                                                                             : 33;
  return colour ? fmt::format("\033[1;{}m{}\033[0m", code, name_of(verdict)) : std::string(name_of(verdict));
}

}  // namespace

std::string columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text.append(row[i]).append(i + 1 < row.size() ? widths[i] + 2 - width_of(row[i]) : 0, ' ');
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string terminal(const compare::Comparison& comparison, bool colour) {
  constexpr size_t kMostLines = 100;
  const std::vector<std::string> lines = comparison.lines();
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) text += base::one_line(lines[i]) + "\n";
  if (lines.size() > kMostLines)
    text += fmt::format("… and {} more lines, which --json has\n", lines.size() - kMostLines);
  for (const std::string& warning : comparison.warnings) text += "warning: " + base::one_line(warning) + "\n";
  if (comparison.passed())
    return text + coloured(Verdict::kPass, colour) + ": " + comparison.summary() + "\n";
  const std::string why = comparison.rejected > 0 ? fmt::format("{} of {} rejected", comparison.rejected,
                                                                base::counted(comparison.compared, "value"))
                                                  : base::counted(comparison.faults.size(), "fault");
  return text + coloured(Verdict::kFail, colour) + ": " + why +
         (comparison.special > 0 ? fmt::format("; {} null or not finite on both sides\n", comparison.special)
                                 : "\n");
}

std::string terminal(const RunResult& run, bool colour) {
  std::vector<std::vector<std::string>> rows = {{"ROW", "BACKEND", "RESULT", "NOTES"}};
  std::string replays;
  const Excerpt listed = excerpt(run);
  std::map<std::string, size_t> absent;  // the skipped entries of each backend that is absent
  for (const EntryResult& entry : listed.entries) {
    const auto backend = run.host.backends.find(entry.backend);
    if (entry.verdict == Verdict::kSkip && backend != run.host.backends.end() && !entry.reason.empty() &&
        entry.reason == backend->second.absent) {
      ++absent[entry.backend];
      continue;
    }
    std::vector<std::string> lines = details(entry);
    if (lines.empty()) lines.emplace_back();
    rows.push_back(
        {base::one_line(entry.row), entry.backend, coloured(entry.verdict, colour), lines.front()});
    for (size_t i = 1; i < lines.size(); ++i) rows.push_back({"", "", "", lines[i]});
    if (!entry.replay.empty()) replays += "  " + base::one_line(entry.replay) + "\n";
  }
  for (const auto& [backend, count] : absent) {
    rows.push_back({"(" + base::counted(count, "row") + ")", backend, coloured(Verdict::kSkip, colour),
                    base::one_line(run.host.backends.at(backend).absent)});
  }
  std::string text = run.abridged && listed.entries.empty() ? "" : columns(rows);
  for (const std::string& line : listed.rest) text += line + "\n";
  if (!run.since_baseline.empty()) text += "\nSince the baseline:\n";
  for (const std::string& change : run.since_baseline) text += "  " + base::one_line(change) + "\n";
  if (!replays.empty()) text += "\nTo replay what did not pass:\n" + replays;
  return text + "\n" + last_line(run) + "\n";
}

}  // namespace twinproof::report
