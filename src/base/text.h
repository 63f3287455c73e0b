// Small text helpers for parsers and messages.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::base {

/// Returns the pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

/// Returns `text` without a leading UTF-8 byte-order mark. A reader of a whole file calls decode_text
/// instead.
std::string_view without_bom(std::string_view text);

/// Returns `text` as valid UTF-8 on one line: control characters become spaces, and stray bytes U+FFFD.
std::string one_line(std::string_view text);

/// Returns `one_line`, with an apostrophe before a text that a spreadsheet would take for a formula or a
/// quoted field.
std::string spreadsheet_text(std::string_view text);

/// Throws if `text` starts with the byte-order mark of UTF-16. It guards files that are edited in place.
void require_utf8(std::string_view text);

/// Returns `text` as the content or an attribute value of XML or HTML, with no character that they forbid.
std::string escape_markup(std::string_view text);

/// Returns the end of an "unknown name" message: the nearest of `valid` if one is near, and the whole list.
std::string suggest(std::string_view wrong, const std::vector<std::string>& valid);

/// Returns whether `text` matches `pattern`, in which only `*` (any bytes) and `?` (one byte) are special.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Returns a text such as "1 frame" or "2 frames".
std::string counted(size_t count, std::string_view noun);

std::optional<std::string> environment(const char* name);

/// Parses the whole of `text` as a number, in the C locale.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace twinproof::base
