#include "base/toml_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace {

constexpr int kMostKeyParts = 32;

/// Returns the position of the last character of the string that starts at `start`.
size_t end_of_string(std::string_view text, size_t start) {
  const char quote = text[start];
  const std::string three(3, quote);
  const bool is_long = text.substr(start, 3) == three;
  for (size_t i = start + (is_long ? 3 : 1); i < text.size(); ++i) {
    if (text[i] == '\\' && quote == '"') {
      ++i;
    } else if (is_long ? text.substr(i, 3) == three : text[i] == quote) {
      return is_long ? std::min(text.find_first_not_of(quote, i), text.size()) - 1 : i;
    }
  }
  return text.size();
}

}  // namespace

std::string toml_text(std::string_view bytes) {
  std::string text = decode_text(bytes);
  int parts = 1;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"' || letter == '\'') i = end_of_string(text, i);
    if (letter == '#') i = std::min(text.find('\n', i), text.size()) - 1;
    if (letter == '\n' || letter == '=' || letter == ',') parts = 1;
    if (letter == '.' && ++parts > kMostKeyParts) {
      throw Error(fmt::format("line {}: a key has at most {} parts",
                              std::ranges::count(text.substr(0, i), '\n') + 1, kMostKeyParts));
    }
  }
  return text;
}

}  // namespace twinproof::base
