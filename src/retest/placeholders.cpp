#include "retest/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace {

// Variables that double one another could otherwise fill the memory, or never end.
constexpr size_t kLongestText = 1 << 20;
constexpr size_t kMostWords = 1 << 16;
constexpr size_t kLongestList = 16 << 20;
constexpr size_t kMostPlaceholders = 1 << 17;
constexpr size_t kDeepestNesting = 16;

const char* placeholder_of(Late late) {
  switch (late) {
    case Late::kOutput:
      return "{output}";
    case Late::kCount:
      return "{n}";
    case Late::kDevice:
      return "{device}";
    case Late::kBuild:
      break;
  }
  return "{build}";
}

/// Throws if a shell would take the start of `rest`, which is not quoted, for more than text.
void refuse_shell_syntax(std::string_view rest, bool follows_a_word) {
  const size_t length = rest.starts_with("$(") ? 2 : std::min(rest.find_first_not_of("|&;<>`"), rest.size());
  if (length > 0) {
    throw Error(
        fmt::format("no shell runs a command, so its '{}' would only be an argument; write sh -c '…' "
                    "around the command, or quote what is meant as text",
                    rest.substr(0, length)));
  }
  if (rest.starts_with('\n') && follows_a_word && !host::trim(rest).empty()) {
    throw Error(
        "no shell runs a command, so its next line would only be more arguments; end the line with a "
        "backslash to go on, or write sh -c '…' around several commands");
  }
}

Words split(std::string_view text, bool is_command) {
  Words words;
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

Words split_words(std::string_view text) { return split(text, false); }
Words split_command(std::string_view text) { return split(text, true); }

std::string mark(Late late) { return {'\0', static_cast<char>(late)}; }

bool uses(const Words& words, Late late) {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return word.find(mark(late)) != std::string::npos; });
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string bind(std::string_view text, const std::map<Late, std::string>& values) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\0') {
      result += text[i];
      continue;
    }
    const auto late = static_cast<Late>(text.at(++i));
    result += values.contains(late) ? values.at(late) : placeholder_of(late);
  }
  return result;
}

Words bind(const Words& words, const std::map<Late, std::string>& values) {
  Words bound(words.size());
  std::ranges::transform(words, bound.begin(),
                         [&](std::string_view word) { return retest::bind(word, values); });
  return bound;
}

Scope Scope::with(const Variables& layer) const {
  Scope scope = *this;
  scope.layers_.insert(scope.layers_.begin(), &layer);
  return scope;
}

const Variable& Scope::find(const std::string& name) const {
  for (const Variables* layer : layers_) {
    if (const auto found = layer->find(name); found != layer->end()) return found->second;
  }
  std::set<std::string> names;
  for (const Variables* layer : layers_) {
    for (const auto& [known, variable] : *layer) names.insert(known);
  }
  throw Error(fmt::format("unknown placeholder {{{}}}; {}; write {{{{ and }}}} for literal braces",
                          host::one_line(name), host::suggest(name, {names.begin(), names.end()})));
}

struct Scope::Expansion {
  Words open;  // the variables whose values are being expanded
  size_t placeholders = 0;
  size_t list_bytes = 0;
};

Words Scope::expand_variable(const std::string& name, Expansion& expansion) const {
  if (++expansion.placeholders > kMostPlaceholders)
    throw Error(fmt::format("more than {} placeholders would be filled in", kMostPlaceholders));
  Words& open = expansion.open;
  const Variable& variable = find(name);
  const auto offered = [&](const Words& words) {
    for (size_t i = 0; secrets_ != nullptr && !variable.is_public && i < words.size(); ++i)
      secrets_->add(name, words[i]);
    return words;
  };
  if (variable.is_literal) return offered(variable.words);
  if (std::ranges::count(open, name) > 0)
    throw Error(fmt::format("{{{}}} is defined by itself, through {}", name, fmt::join(open, ", ")));
  if (open.size() == kDeepestNesting)
    throw Error(fmt::format("variables are nested deeper than {}", kDeepestNesting));
  open.push_back(name);
  Words words;
  for (const std::string& word : variable.words) {
    if (variable.is_list) {
      expand_word(word, words, expansion);
    } else {
      words.push_back(expand_text(word, expansion));
    }
  }
  open.pop_back();
  return offered(words);
}

std::string Scope::expand_text(std::string_view text, Expansion& expansion) const {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter != '{' && letter != '}') {
      result += letter;
    } else if (i + 1 < text.size() && text[i + 1] == letter) {
      result += text[++i];
    } else {
      const size_t end = text.find('}', i);
      if (letter == '}' || end == std::string_view::npos) {
        throw Error(fmt::format("a lone '{0}' in '{1}'; write {0}{0} for a literal brace", letter,
                                host::one_line(text)));
      }
      const std::string name(text.substr(i + 1, end - i - 1));
      if (find(name).is_list)
        throw Error(fmt::format("{{{}}} is a list, so it must be a whole argument", name));
      result += expand_variable(name, expansion).front();
      if (result.size() > kLongestText)
        throw Error(fmt::format("a text grows beyond {} bytes", kLongestText));
      i = end;
    }
  }
  return result;
}

void Scope::expand_word(std::string_view word, Words& to, Expansion& expansion) const {
  const bool is_placeholder = word.size() > 2 && word.front() == '{' &&
                              word.find_first_of("{}", 1) == word.size() - 1 && word.back() == '}';
  const Words words = is_placeholder
                          ? expand_variable(std::string(word.substr(1, word.size() - 2)), expansion)
                          : Words{expand_text(word, expansion)};
  for (const std::string& added : words) expansion.list_bytes += added.size();
  if (expansion.list_bytes > kLongestList)
    throw Error(fmt::format("a list grows beyond {} bytes", kLongestList));
  to.insert(to.end(), words.begin(), words.end());
  if (to.size() > kMostWords) throw Error(fmt::format("a list grows beyond {} words", kMostWords));
}

std::string Scope::text(std::string_view text) const {
  Expansion expansion;
  return expand_text(text, expansion);
}

Words Scope::words(const Words& words) const {
  Words result;
  Expansion expansion;
  for (const std::string& word : words) expand_word(word, result, expansion);
  return result;
}

bool Scope::is_set(const std::string& name) const {
  const Words value = words({"{" + name + "}"});
  return !value.empty() && value != Words{""} && value != Words{"false"};
}

}  // namespace twinproof::retest
