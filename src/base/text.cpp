#include "base/text.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdlib>
#include <numeric>

#include "twinproof/error.h"

namespace twinproof::base {
namespace {

/// Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<std::vector<size_t>, 3> rows;  // The current row and the two before it.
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

/// Returns `text` as valid UTF-8 whose only control characters are those in `keep`.
std::string printable(std::string_view text, std::string_view keep) {
  std::string result;
  for (size_t bad = 0; (bad = utf8::find_invalid(text)) != std::string_view::npos;
       text.remove_prefix(bad + 1))
    result.append(text, 0, bad).append("\uFFFD");
  result += text;
  for (size_t i = 0; i < result.size(); ++i) {
    const std::string_view rest = std::string_view(result).substr(i);
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF"))
      result.replace(i, 3, "\uFFFD");  // XML forbids them.
    const bool is_control = static_cast<unsigned char>(result[i]) < ' ' || result[i] == '\x7f';
    if (is_control && keep.find(result[i]) == std::string_view::npos) result[i] = ' ';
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
  constexpr char kNul = '\xFF';  // fnmatch stops at a NUL, so a byte that UTF-8 never uses stands in for it.
  std::string glob;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') glob += '\\';
    glob += letter == '\0' ? kNul : letter;
  }
  std::string name(text);
  std::ranges::replace(name, '\0', kNul);
  // What `?` matches must not depend on the locale of the program that uses the library.
  static auto* const c_locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  auto* const callers_locale = ::uselocale(c_locale);
  const bool matches = ::fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  ::uselocale(callers_locale);
  return matches;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never replace a variable
  if (value == nullptr) return std::nullopt;
  return value;
}

}  // namespace twinproof::base
