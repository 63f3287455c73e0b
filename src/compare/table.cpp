// CSV and TSV, as programs write them and as spreadsheets save them again.
#include <fmt/format.h>

#include <algorithm>

#include "compare/tree.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

struct Line {
  size_t number;
  std::vector<std::string> cells;
};

/// Splits by RFC 4180, at any line ending, and leaves out empty lines and the comments above the table.
/// Further down, a # may be data.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  std::vector<Line> lines(size_t most = SIZE_MAX) {
    std::vector<Line> all;
    for (; !rest_.empty() && all.size() < most; end_line()) {
      Line line{line_};
      if (all.empty() && rest_.starts_with("# "))
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      do {
        line.cells.push_back(cell());
      } while (take(separator_));
      if (!std::ranges::all_of(line.cells, &std::string::empty)) all.push_back(std::move(line));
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
    return std::string(host::trim(text));
  }

  std::string_view rest_;
  char separator_;
  size_t line_ = 1;
};

/// The sign that cuts the first lines into equally many cells. A comma comes last, since it may be a decimal
/// one.
char separator_of(std::string_view text, bool prefers_tabs) {
  const std::string_view start = text.substr(0, size_t{1} << 20);
  char best = prefers_tabs ? '\t' : ',';
  double best_share = 0;
  for (const char sign : {'\t', ';', '|', ','}) {
    std::vector<Line> lines;
    try {
      lines = Splitter(start, sign).lines(20);
    } catch (const Error&) {
      continue;  // under this sign, a quote stands inside a cell
    }
    const auto cut = std::ranges::count_if(lines, [](const Line& line) { return line.cells.size() > 1; });
    const double share = static_cast<double>(cut) / static_cast<double>(std::max<size_t>(lines.size(), 1));
    if (share > best_share) best = sign;
    best_share = std::max(share, best_share);
  }
  return best;
}

/// Requires every line to reach the last column that holds anything, and drops the columns that hold nothing,
/// such as the one that a trailing separator makes.
void square(std::vector<Line>& lines) {
  size_t width = 0;
  for (const Line& line : lines) {
    for (size_t i = width; i < line.cells.size(); ++i) {
      if (!line.cells[i].empty()) width = i + 1;
    }
  }
  const Line& widest =
      *std::ranges::find_if(lines, [&](const Line& line) { return line.cells.size() >= width; });
  for (Line& line : lines) {
    if (line.cells.size() < width) {
      throw Error(fmt::format(
          "line {} has {}, but line {} has {}; {}", line.number, host::counted(line.cells.size(), "cell"),
          widest.number, width,
          &line == &lines.back() ? "is the file truncated?" : "a table holds only its header and its rows"));
    }
    line.cells.resize(width);
  }
  for (size_t column = width; column-- > 0;) {
    if (!std::ranges::all_of(lines, [&](const Line& line) { return line.cells[column].empty(); })) continue;
    for (Line& line : lines) line.cells.erase(line.cells.begin() + static_cast<ptrdiff_t>(column));
  }
}

/// With the decimal point and the minus sign of C.
std::string pointed(std::string cell) {
  constexpr std::string_view kMinus = "−";
  if (cell.starts_with(kMinus)) cell.replace(0, kMinus.size(), "-");
  std::ranges::replace(cell, ',', '.');
  return cell;
}

/// An empty cell is null.
Json cell_value(const std::string& cell) {
  return cell.empty() ? Json() : number_in(pointed(cell)).value_or(Json(cell));
}

/// Throws unless every comma inside a number surely marks its decimals.
void require_decimal_commas(const std::vector<Line>& lines, char separator) {
  bool has_points = false;
  bool is_sure = separator == ';';
  std::optional<std::pair<size_t, std::string>> first;
  for (const Line& line : lines) {
    for (const std::string& cell : line.cells) {
      has_points = has_points || (cell.find('.') != std::string::npos && number_in(cell));
      const size_t comma = cell.find(',');
      if (comma == std::string::npos || !number_in(pointed(cell))) continue;
      if (!first) first = {line.number, cell};
      is_sure = is_sure || cell.size() - comma != 4 || cell.starts_with("0,");
    }
  }
  if (first && (has_points || !is_sure)) {
    throw Error(fmt::format(
        "line {}: the comma in {} may mark decimals or thousands; save the numbers with a decimal "
        "point and no other mark",
        first->first, first->second));
  }
}

Json columns_of(const std::vector<Line>& lines) {
  Json columns = Json::object();
  for (size_t i = 0; i < lines[0].cells.size(); ++i) {
    const std::string name = lines[0].cells[i].empty() ? fmt::format("column {}", i + 1) : lines[0].cells[i];
    if (columns.contains(name))
      throw Error(fmt::format("line {}: two columns are named '{}'", lines[0].number, host::one_line(name)));
    Json& column = columns[name] = Json::array();
    for (size_t row = 1; row < lines.size(); ++row) column.push_back(cell_value(lines[row].cells[i]));
  }
  return columns;
}

Json log_of(Json columns) {
  Json frames = Json::array();
  for (Json& number : columns["Frame"])
    frames.push_back({{"frameNum", std::move(number)}, {"metrics", Json::object()}});
  columns.erase("Frame");
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    for (size_t row = 0; row < frames.size(); ++row)
      frames[row]["metrics"][column.key()] = std::move((*column)[row]);
  }
  return {{"frames", std::move(frames)}};
}

}  // namespace

Json read_table(std::string_view text, bool prefers_tabs) {
  const std::optional<std::string> converted = host::from_utf16(text);
  text = host::without_bom(converted ? *converted : text);
  if (const size_t at = text.find('\0'); at != std::string_view::npos)
    throw Error(fmt::format("this is no table: byte {} is NUL", at));
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // the end of a file under DOS
  const bool names_separator = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;  // for Excel
  const char separator = names_separator ? text[4] : separator_of(text, prefers_tabs);
  std::vector<Line> lines = Splitter(text.substr(names_separator ? 5 : 0), separator).lines();
  if (lines.empty()) throw Error("the file is empty");
  square(lines);
  require_decimal_commas(lines, separator);

  const auto is_number = [](const std::string& cell) { return cell_value(cell).is_number(); };
  const auto is_name = [](const std::string& cell) { return !is_special(cell_value(cell)); };
  if (std::ranges::none_of(lines[0].cells, is_number) && std::ranges::any_of(lines[0].cells, is_name)) {
    Json columns = columns_of(lines);
    return columns.contains("Frame") && columns.size() > 1 && lines.size() > 1 ? log_of(std::move(columns))
                                                                               : columns;
  }
  Json rows = Json::array();
  for (const Line& line : lines) {
    Json row = Json::array();
    for (const std::string& cell : line.cells) row.push_back(cell_value(cell));
    rows.push_back(row.size() == 1 ? std::move(row[0]) : std::move(row));
  }
  return rows;
}

}  // namespace twinproof::compare
