#include "base/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/pattern.h"
#include "base/process.h"
#include "base/text.h"

namespace twinproof::base {
namespace {

/// A shorter value is often part of an innocent word or number.
constexpr size_t kDistinctiveLength = 8;

bool is_letter_or_digit(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// Gives HF_TOKEN for hfToken and for --hf-token.
std::string as_variable(std::string_view name) {
  std::string variable;
  unsigned char previous = 0;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && std::islower(previous) != 0) variable += '_';
    if (std::isalnum(letter) != 0 || !variable.empty())
      variable += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
    previous = letter;
  }
  return variable;
}

/// Whether a word of the variable ends in one of `nouns` or in its plural. TOKENIZER does not.
bool has_noun(const std::string& variable, std::initializer_list<std::string_view> nouns) {
  return std::ranges::any_of(split(variable, '_'), [&](std::string word) {
    word.erase(word.find_last_not_of("0123456789") + 1);
    if (word.ends_with('S')) word.pop_back();
    return std::ranges::any_of(nouns, [&](std::string_view noun) { return word.ends_with(noun); });
  });
}

bool is_count_or_switch(std::string_view value) {
  return value == "true" || value == "false" ||
         (value.size() < kDistinctiveLength && parse_number<double>(value).has_value());
}

size_t find_secret(std::string_view text, const std::string& secret, size_t from) {
  size_t at = text.find(secret, from);
  for (; at != std::string_view::npos && secret.size() < kDistinctiveLength; at = text.find(secret, at + 1)) {
    const size_t end = at + secret.size();
    if ((at == 0 || !is_letter_or_digit(text[at - 1])) &&
        (end == text.size() || !is_letter_or_digit(text[end])))
      break;
  }
  return at;
}

}  // namespace

void Secrets::add(std::string_view name, std::string_view value) {
  // A URL's password and an HTTP header's token are secrets under any name.
  if (value.find('@') != std::string_view::npos || value.find("Bearer ") != std::string_view::npos) {
    static const Pattern kWithin(R"((?:://[^/:@\s]*:(?=[^/@\s]+@)|Bearer )([^@\s]+))");
    if (const auto found = kWithin.search(value)) names_.emplace(found->at(1), "PASSWORD");
  }
  const std::string variable = as_variable(name);
  const bool is_secret = has_noun(variable, {"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "CREDENTIAL"}) ||
                         (has_noun(variable, {"TOKEN", "KEY"}) && !is_count_or_switch(value));
  if (!is_secret || trim(value).empty()) return;
  names_.emplace(value, variable);
  // Messages quote a word, or keep one line of a text.
  const std::string quoted = shell_words({std::string(value)});
  if (quoted != value) names_.emplace(quoted.substr(1, quoted.size() - 2), variable);
  for (const std::string& line : split(value, '\n')) {
    if (trim(line).size() >= kDistinctiveLength) names_.emplace(trim(line), variable);
  }
}

void Secrets::add_from(const std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    add("", words[i]);
    const size_t equals = words[i].find('=');
    const std::string name = words[i].substr(0, equals);
    const bool is_name =
        std::ranges::all_of(name, [](char c) { return is_letter_or_digit(c) || c == '-' || c == '_'; });
    // Many tools, `twinproof compare` among them, take --key for the name of a value.
    if (!is_name || name == "--key" || name == "--keys") continue;
    if (equals != std::string::npos) {
      add(name, words[i].substr(equals + 1));
    } else if (name.starts_with("--") && i + 1 < words.size() && !words[i + 1].starts_with("--")) {
      add(name, words[i + 1]);
    }
  }
}

void Secrets::add_inherited() {
  for (char** item = environ; *item != nullptr; ++item) {
    const std::string_view text = *item;
    const size_t equals = std::min(text.find('='), text.size());
    if (text.size() > equals + kDistinctiveLength) add(text.substr(0, equals), text.substr(equals + 1));
  }
}

std::vector<std::pair<std::string_view, std::string_view>> Secrets::pieces_of(std::string_view text) const {
  std::map<size_t, std::pair<size_t, std::string_view>> found;  // the end and the name, by the start
  for (const auto& [secret, name] : names_) {  // a secret comes after those that are its beginning
    for (size_t at = find_secret(text, secret, 0); at != std::string_view::npos;
         at = find_secret(text, secret, at + secret.size()))
      found[at] = {at + secret.size(), name};
  }
  std::vector<std::pair<std::string_view, std::string_view>> pieces;
  size_t done = 0;
  for (const auto& [start, match] : found) {
    if (start >= done) pieces.emplace_back(text.substr(done, start - done), match.second);
    done = std::max(done, match.first);
  }
  pieces.emplace_back(text.substr(done), "");
  return pieces;
}

std::string Secrets::mask(std::string_view text) const {
  std::string masked;
  for (const auto& [plain, name] : pieces_of(text)) masked.append(plain).append(name.empty() ? "" : "***");
  return masked;
}

std::string Secrets::command_line(const std::vector<std::string>& words) const {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    for (const auto& [plain, name] : pieces_of(word)) {
      if (!plain.empty() || word.empty()) line += shell_words({std::string(plain)});
      if (!name.empty()) line.append("\"$").append(name).append("\"");
    }
  }
  return line;
}

std::string MaskedStream::take(std::string_view text) {
  std::string shown = secrets_.mask(held_.append(text));
  size_t unsure = 0;  // the length of the longest ending with which a secret begins
  for (const auto& [secret, name] : secrets_.names_) {
    for (size_t length = std::min(secret.size() - 1, shown.size()); length > unsure; --length) {
      if (shown.ends_with(std::string_view(secret).substr(0, length))) unsure = length;
    }
  }
  held_ = shown.substr(shown.size() - unsure);
  shown.resize(shown.size() - unsure);
  return shown;
}

}  // namespace twinproof::base
