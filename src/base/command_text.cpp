#include "base/command_text.h"

#include <fmt/format.h>

#include <optional>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace {

/// Throws if a shell would take the start of `rest`, which is not quoted, for more than text.
void refuse_shell_syntax(std::string_view rest, bool follows_a_word) {
  const size_t length = rest.starts_with("$(") ? 2 : std::min(rest.find_first_not_of("|&;<>`"), rest.size());
  if (length > 0) {
    throw Error(
        fmt::format("no shell runs a command, so its '{}' would only be an argument; write sh -c '…' "
                    "around the command, or quote what is meant as text",
                    rest.substr(0, length)));
  }
  if (rest.starts_with('\n') && follows_a_word && !trim(rest).empty()) {
    throw Error(
        "no shell runs a command, so its next line would only be more arguments; end the line with a "
        "backslash to go on, or write sh -c '…' around several commands");
  }
}

std::vector<std::string> split_quoted(std::string_view text, bool is_command) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (is_command && quote == 0) refuse_shell_syntax(text.substr(i), word || !words.empty());
    if (letter == '\\' && quote != '\'' && (next == '\n' || text.substr(i + 1, 2) == "\r\n")) {
      i = text.find('\n', i);
    } else if (quote == 0 && std::string_view(" \t\r\n").find(letter) != std::string_view::npos) {
      if (word) words.push_back(*word);
      word.reset();
    } else {
      if (!word) word.emplace();
      if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
        quote = quote == 0 ? letter : '\0';
      } else {
        const bool escapes =
            letter == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')));
        *word += escapes ? text[++i] : letter;
      }
    }
  }
  if (quote != 0) throw Error(fmt::format("a {} quote is not closed", quote));
  if (word) words.push_back(*word);
  return words;
}

}  // namespace

std::vector<std::string> split_words(std::string_view text) { return split_quoted(text, false); }
std::vector<std::string> split_command(std::string_view text) { return split_quoted(text, true); }

std::string fill_placeholders(std::string_view text,
                              const std::function<std::string(const std::string&)>& value_of) {
  std::string filled;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter != '{' && letter != '}') {
      filled += letter;
    } else if (i + 1 < text.size() && text[i + 1] == letter) {
      filled += text[++i];
    } else {
      const size_t end = text.find('}', i);
      if (letter == '}' || end == std::string_view::npos)
        throw Error(
            fmt::format("a lone '{0}' in '{1}'; write {0}{0} for a literal brace", letter, one_line(text)));
      filled += value_of(std::string(text.substr(i + 1, end - i - 1)));
      i = end;
    }
  }
  return filled;
}

}  // namespace twinproof::base
