#include <fmt/format.h>

#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"

namespace twinproof::report {

std::string escape_markdown(std::string_view text) {
  const std::string line = base::one_line(text);
  const auto is_word = [&](size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string result;
  for (size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (letter == '<' || letter == '>' || letter == '&') {
      result += base::escape_markup(line.substr(i, 1));
      continue;
    }
    const bool inside_word = i > 0 && is_word(i - 1) && is_word(i + 1);
    if (std::string_view("\\`*[]|~$#!").find(letter) != std::string_view::npos ||
        (letter == '_' && !inside_word))
      result += '\\';
    result += letter;
    if (letter == '@') result += "&#8203;";  // Pasting the summary must notify nobody.
  }
  return result;
}

std::string markdown(const RunResult& run) {
  std::string text = fmt::format(
      "### twinproof: {}\n\n| Row | Backend | Result | Notes |\n|---|---|---|---|\n", last_line(run));
  std::string replays;
  const Excerpt listed = excerpt(run);
  for (const EntryResult& entry : listed.entries) {
    std::vector<std::string> lines = details(entry);
    for (std::string& line : lines) line = escape_markdown(line);
    const char* bold = entry.verdict == Verdict::kFail || entry.verdict == Verdict::kError ? "**" : "";
    text +=
        fmt::format("| {0} | {1} | {2}{3}{2} | {4} |\n", escape_markdown(entry.row),
                    escape_markdown(entry.backend), bold, name_of(entry.verdict), fmt::join(lines, "<br>"));
    if (!entry.replay.empty()) replays += "    " + base::one_line(entry.replay) + "\n";
  }
  for (const std::string& line : listed.rest) text += "\n" + escape_markdown(line) + "\n";
  if (!replays.empty()) text += "\nTo replay what did not pass:\n\n" + replays;
  text += "\n<details><summary>Machine and build</summary>\n\n";
  for (const auto& [label, value] : host_facts(run))
    text += fmt::format("- {}: {}\n", escape_markdown(label), escape_markdown(value));
  return text + "\n</details>\n";
}

}  // namespace twinproof::report
