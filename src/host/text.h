// Small text helpers for parsers and messages.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::host {

/// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

/// `text` without a leading UTF-8 byte-order mark.
std::string_view without_bom(std::string_view text);

/// `text` as valid UTF-8 on one line: control characters become spaces, stray bytes U+FFFD.
std::string one_line(std::string_view text);

/// `one_line`, with an apostrophe before a text that a spreadsheet would take for a formula or a quoted
/// field.
std::string spreadsheet_text(std::string_view text);

/// Throws if `text` starts with the byte-order mark of UTF-16, which some Windows tools write.
void require_utf8(std::string_view text);

/// `text` as XML or HTML content or attribute value, valid UTF-8 with no forbidden control character.
std::string escape_markup(std::string_view text);

/// The tail of an "unknown name" message: the nearest of `valid` if one is near, and the whole list.
std::string suggest(std::string_view wrong, const std::vector<std::string>& valid);

/// Whether `text` matches `pattern`, in which only `*` and `?` are special.
bool matches_glob(std::string_view pattern, std::string_view text);

/// "1 frame", "2 frames".
std::string counted(size_t count, std::string_view noun);

std::optional<std::string> environment(const char* name);

/// The whole of `text` as a number, in the C locale.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace twinproof::host
