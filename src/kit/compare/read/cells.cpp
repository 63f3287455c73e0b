#include "kit/compare/read/cells.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "kit/compare/read/tree.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

using Line = SplitTable::Line;

constexpr std::string_view kBlanks = " \t\v\f";

/// Splits by RFC 4180, at any line ending, and leaves out blank lines and the comments above the table.
/// Further down, a # may be data.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  std::vector<Line> lines(size_t most = SIZE_MAX) {
    std::vector<Line> all;
    for (; !rest_.empty() && all.size() < most; end_line()) {
      Line line{line_};
      if (all.empty() && (rest_.starts_with("# ") || base::trim(rest_.substr(0, 2)) == "#") &&
          !rest_.starts_with("#\t"))
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      const char* const start = rest_.data();
      do {
        line.cells.push_back(cell());
      } while (take(separator_));
      const auto length = static_cast<size_t>(rest_.data() - start);
      if (line.cells.size() > 1 || !base::trim({start, length}).empty()) all.push_back(std::move(line));
    }
    return all;
  }

 private:
  bool take(char sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void end_line() {
    take('\r');
    take('\n');
    ++line_;
  }

  std::string cell() {
    while (take(' ')) {
    }
    std::string text;
    const size_t opened = line_;
    for (bool quoted = take('"'); quoted; quoted = take('"')) {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos)
        throw Error(fmt::format("line {}: a quote is never closed; is the file truncated?", opened));
      text += rest_.substr(0, end);
      line_ += std::ranges::count(rest_.substr(0, end), '\n');
      rest_.remove_prefix(end + 1);
      if (rest_.starts_with('"')) text += '"';
    }
    const auto* const end =
        std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == '\n' || c == '\r'; });
    text.append(rest_.begin(), end);
    rest_ = {end, rest_.end()};
    std::erase(text, '\r');
    return std::string(base::trim(text));
  }

  std::string_view rest_;
  char separator_;
  size_t line_ = 1;
};

/// Returns the separator that cuts the first lines into equally many cells. A comma is tried last, since it
/// may be a decimal one.
char separator_of(std::string_view text, bool prefers_tabs) {
  const std::string_view start = text.substr(0, size_t{1} << 20);
  char best = prefers_tabs ? '\t' : ',';
  double best_share = 0;
  for (const char sign : {'\t', ';', '|', ','}) {
    std::vector<Line> lines;
    try {
      lines = Splitter(start, sign).lines(20);
    } catch (const Error&) {
      continue;  // With this separator, a quote would stand inside a cell.
    }
    std::erase_if(lines, [](const Line& line) { return line.is_empty(); });
    const auto cut = std::ranges::count_if(lines, [](const Line& line) { return line.cells.size() > 1; });
    const double share = static_cast<double>(cut) / static_cast<double>(std::max<size_t>(lines.size(), 1));
    if (share > best_share) best = sign;
    best_share = std::max(share, best_share);
  }
  return best;
}

/// Takes a line off the front of `text`, with its ending.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

/// Returns whether the # at `at` is data: it starts a cell, heads a column, or is how a spreadsheet or an old
/// C library spells what is not a number.
bool is_data_sign(std::string_view line, size_t at) {
  const std::string_view before = base::trim(line.substr(0, at));
  if (!before.empty() && std::string_view(",;|").find(before.back()) != std::string_view::npos) return true;
  return std::ranges::any_of(std::array{",", ";", "N/A", "DIV/0!", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!",
                                        "INF", "IND", "QNAN", "SNAN"},
                             [&](const char* word) { return line.substr(at + 1).starts_with(word); });
}

/// Cuts each line at its #, as numpy.loadtxt does.
std::string without_comments(std::string_view text) {
  std::string bare;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (const size_t at = line.find('#'); at != std::string_view::npos && !is_data_sign(line, at))
      line = line.substr(0, line.substr(0, at).find_last_not_of(kBlanks) + 1);
    bare.append(line) += '\n';
  }
  return bare;
}

std::vector<Line> words_of(std::string_view text, std::string_view gaps = kBlanks, size_t most = SIZE_MAX) {
  std::vector<Line> lines;
  for (size_t number = 1; !text.empty() && lines.size() < most; ++number) {
    const std::string_view rest = take_line(text);
    Line line{number};
    for (size_t at = rest.find_first_not_of(gaps); at != std::string_view::npos;) {
      const size_t end = rest.find_first_of(gaps, at);
      line.cells.emplace_back(rest.substr(at, end - at));
      at = rest.find_first_not_of(gaps, end);
    }
    if (!line.cells.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

bool is_numeric(const Line& line) {
  return std::ranges::all_of(line.cells, [](const std::string& cell) {
    return cell.find_first_not_of("0123456789", cell.size() > 1 && cell[0] == '-' ? 1 : 0) ==
               std::string::npos ||
           complex_in(cell) || (!cell.starts_with(',') && !cell.ends_with(',') && number_in(pointed(cell)));
  });
}

bool are_numeric(std::span<const Line> lines) {
  return !lines.empty() && std::ranges::all_of(lines, is_numeric);
}

bool is_rectangular(const std::vector<Line>& lines) {
  return std::ranges::all_of(lines,
                             [&](const Line& line) { return line.cells.size() == lines[0].cells.size(); });
}

bool has_columns(const std::vector<Line>& lines) {
  return std::ranges::any_of(lines, [](const Line& line) { return line.cells.size() > 1; });
}

/// Splits a table of numbers, and no other. In it any # starts a comment, and blanks may separate.
std::optional<SplitTable> numeric_cells(std::string_view text, Format format) {
  const std::string bare = without_comments(text);
  if (bare.find('"') != std::string::npos) return std::nullopt;
  const char separator = separator_of(bare, format == Format::kTsv);
  std::vector<Line> lines = Splitter(bare, separator).lines();
  // In plain text, tabs may merely line the columns up.
  const bool tabs_may_pad = format == Format::kTxt && separator == '\t';
  if (are_numeric(lines) &&
      (!tabs_may_pad || (is_rectangular(lines) && std::ranges::none_of(lines, &Line::is_empty))))
    return SplitTable{std::move(lines), separator};
  if (has_columns(lines) && !tabs_may_pad && (format != Format::kTxt || separator != ','))
    return std::nullopt;
  std::vector<Line> words = words_of(bare);
  const bool has_header = words.size() > 1 && are_numeric(std::span(words).subspan(1)) && !has_columns(lines);
  if (are_numeric(words) && are_numeric(lines) && is_rectangular(lines) && !is_rectangular(words))
    return SplitTable{std::move(lines), separator};
  if (are_numeric(words) || (has_header && is_rectangular(words) && has_columns(words)))
    return SplitTable{std::move(words), ' '};
  return std::nullopt;
}

}  // namespace

bool SplitTable::Line::is_empty() const { return std::ranges::all_of(cells, &std::string::empty); }

std::string pointed(std::string cell) {
  constexpr std::string_view kMinus = "−";
  if (cell.starts_with(kMinus)) cell.replace(0, kMinus.size(), "-");
  std::ranges::replace(cell, ',', '.');
  return cell;
}

SplitTable cells_of(std::string_view text, Format format) {
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5)  // This line is for Excel.
    return {Splitter(text.substr(5), text[4]).lines(), text[4]};
  if (std::optional<SplitTable> numbers = numeric_cells(text, format)) return std::move(*numbers);
  const char separator = separator_of(text, format == Format::kTsv);
  std::vector<Line> lines = Splitter(text, separator).lines();
  if (has_columns(lines)) {
    std::erase_if(lines,
                  [](const Line& line) { return line.cells.size() == 1 && line.cells[0].starts_with("# "); });
  } else if (format == Format::kTxt) {
    if (std::vector<Line> words = words_of(text); is_rectangular(words)) return {std::move(words), ' '};
  }
  return {std::move(lines), separator};
}

bool starts_like_table(std::string_view bytes) {
  constexpr size_t kLookedAt = size_t{1} << 20;
  std::string text;
  try {
    text = base::decode_text(bytes.substr(0, kLookedAt));
  } catch (const Error&) {
    return false;  // Binary data may start like a byte-order mark.
  }
  if (text.find('\0') != std::string::npos) return false;
  if (bytes.size() > kLookedAt) text.resize(text.find_last_of(" \t\r\n,;|") + 1);
  const std::vector<Line> lines = words_of(without_comments(text), " \t\v\f,;|\"\x1A", 20);
  return are_numeric(std::span(lines).subspan(lines.size() > 1 ? 1 : 0));
}

}  // namespace twinproof::compare
