#include "kit/ledger/parse/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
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

}  // namespace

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
                         [&](std::string_view word) { return ledger::bind(word, values); });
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
                          base::one_line(name), base::suggest(name, {names.begin(), names.end()})));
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
  size_t length = text.size();
  return base::fill_placeholders(text, [&](const std::string& name) {
    if (find(name).is_list)
      throw Error(fmt::format("{{{}}} is a list, so it must be a whole argument", name));
    std::string value = std::move(expand_variable(name, expansion).front());
    length += value.size() - name.size() - 2;
    if (length > kLongestText) throw Error(fmt::format("a text grows beyond {} bytes", kLongestText));
    return value;
  });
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

}  // namespace twinproof::ledger
