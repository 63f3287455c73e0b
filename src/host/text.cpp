#include "host/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "twinproof/error.h"

namespace twinproof::host {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours, each costing one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<std::vector<size_t>, 3> rows;  // this one and the two before it
  rows.fill(std::vector<size_t>(b.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    std::ranges::rotate(rows, rows.end() - 1);
    rows[0][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      rows[0][j] =
          std::min({rows[1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), rows[1][j] + 1, rows[0][j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) rows[0][j] = std::min(rows[0][j], rows[2][j - 2] + 1);
    }
  }
  return rows[0].back();
}

/// The length of the UTF-8 character that starts `text`; 0 if it is malformed or no XML character.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return 1;
  const size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC2 || byte(0) > 0xF4 || text.size() < length) return 0;
  char32_t code = byte(0) & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3FU);
  }
  const char32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
  const bool forbidden = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code < least || code > 0x10FFFF || forbidden ? 0 : length;
}

/// Valid UTF-8 whose only control characters are those in `keep`.
std::string printable(std::string_view text, std::string_view keep) {
  std::string result;
  while (!text.empty()) {
    const size_t length = character_length(text);
    if (length == 0) {
      result += "\uFFFD";
    } else if (length == 1 && (text[0] < ' ' || text[0] == '\x7f') &&
               keep.find(text[0]) == std::string::npos) {
      result += ' ';
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.emplace_back(text);
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\uFEFF";
  return text.starts_with(kBom) ? text.substr(kBom.size()) : text;
}

std::string one_line(std::string_view text) { return printable(text, ""); }

std::string spreadsheet_text(std::string_view text) {
  const std::string line = one_line(text);
  return trim(line).find_first_of("=+-@\"") == 0 ? "'" + line : line;
}

void require_utf8(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error("the file is UTF-16; save it as UTF-8");
}

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char letter : printable(text, "\t\n")) {
    switch (letter) {
      case '&':
        result += "&amp;";
        break;
      case '<':
        result += "&lt;";
        break;
      case '>':
        result += "&gt;";
        break;
      case '"':
        result += "&quot;";
        break;
      case '\'':
        result += "&#39;";
        break;
      default:
        result += letter;
    }
  }
  return result;
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& valid) {
  if (valid.empty()) return "there are none";
  constexpr size_t kMostListed = 40;
  std::string list = valid.size() > kMostListed ? fmt::format("there are {} to choose from", valid.size())
                                                : fmt::format("valid: {}", fmt::join(valid, ", "));
  const auto distance = [&](const std::string& name) { return edit_distance(wrong, name); };
  const std::string& nearest = *std::ranges::min_element(valid, {}, distance);
  if (distance(nearest) > std::max<size_t>(2, wrong.size() / 2)) return list;
  return fmt::format("did you mean '{}'? ({})", nearest, list);
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t at = 0;
  size_t after_star = std::string_view::npos;
  size_t star_end = 0;
  for (size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = i;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == text[i])) {
      ++at;
      ++i;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      i = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never call setenv
  if (value == nullptr) return std::nullopt;
  return value;
}

}  // namespace twinproof::host
