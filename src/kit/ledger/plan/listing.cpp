#include "kit/ledger/plan/listing.h"

#include <fmt/format.h>

#include "base/text.h"
#include "kit/report/formats.h"

namespace twinproof::ledger {
namespace {

/// A word is quoted only if more than a placeholder's braces calls for it.
std::string command_text(const Plan& plan, const Words& words) {
  Words shown;
  for (const std::string& given : words) {
    const std::string word = plan.secrets.mask(given);
    const std::string bare = replaced(replaced(word, "{", ""), "}", "");
    shown.push_back(base::shell_words({bare}) == bare ? word : base::shell_words({word}));
  }
  return base::one_line(fmt::to_string(fmt::join(shown, " ")));
}

}  // namespace

std::string list_entries(const Plan& plan) {
  std::vector<std::vector<std::string>> rows = {{"ROW", "BACKEND", "WHAT"}};
  for (const Entry& entry : plan.entries)
    rows.push_back({base::one_line(entry.row), entry.backend, base::one_line(plan.secrets.mask(entry.what))});
  return report::columns(rows);
}

std::string list_commands(const Plan& plan) {
  std::string text;
  for (const Entry& entry : plan.entries) {
    const std::map<Late, std::string> values = {{Late::kBuild, plan.backends.at(entry.backend).build}};
    text += fmt::format("{} on {}\n", base::one_line(entry.row), entry.backend);
    if (!entry.needs.empty())
      text += fmt::format("  needs {}\n", command_text(plan, ledger::bind(entry.needs, values)));
    for (const Step& step : entry.steps) {
      const Words settings = describe_settings(step);
      text += "  " +
              base::one_line(
                  fmt::format("{}{}{}", step.name, settings.empty() ? "" : ": ", fmt::join(settings, "; "))) +
              "\n";
      for (const auto& [key, words] : step.commands())
        text += fmt::format("    {:<10} {}\n", key, command_text(plan, ledger::bind(words, values)));
    }
  }
  return plan.secrets.mask(text) + "\n";
}

std::string markdown_table(const Plan& plan) {
  using report::escape_markdown;
  const auto portable = [&](const std::string& text) {
    return escape_markdown(replaced(replaced(plan.secrets.mask(text), plan.scratch(), "{scratch}"),
                                    base::twinproof_path(), "twinproof"));
  };
  std::string text = "| Row | Backend | Claim | Steps |\n|---|---|---|---|\n";
  for (const Entry& entry : plan.entries) {
    Words lines;
    for (const Step& step : entry.steps) {
      lines.push_back(fmt::format("**{}** {}", escape_markdown(step.name),
                                  portable(fmt::to_string(fmt::join(describe_settings(step), "; ")))));
      for (const auto& [key, words] : step.commands()) {
        Words plain = ledger::bind(words, {});
        for (std::string& word : plain) word = replaced(word, base::twinproof_path(), "twinproof");
        lines.push_back(fmt::format("{}: <code>{}</code>", key, portable(command_text(plan, plain))));
      }
    }
    text += fmt::format("| {} | {} | {} | {} |\n", escape_markdown(entry.row), escape_markdown(entry.backend),
                        escape_markdown(plan.secrets.mask(entry.what)), fmt::join(lines, "<br>"));
  }
  return text;
}

}  // namespace twinproof::ledger
