#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/compare/read/cells.h"
#include "kit/compare/read/tree.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

using Line = SplitTable::Line;

/// Requires every line to reach the last column that holds anything, and drops the columns beyond, such as
/// the one that a trailing separator makes.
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
    if (line.cells.size() < width && !line.is_empty()) {
      throw Error(fmt::format(
          "line {} has {}, but line {} has {}; {}", line.number, base::counted(line.cells.size(), "cell"),
          widest.number, width,
          &line == &lines.back() ? "is the file truncated?" : "a table holds only its header and its rows"));
    }
    line.cells.resize(width);
  }
}

void drop_empty_columns(std::vector<Line>& lines) {
  for (size_t column = lines[0].cells.size(); column-- > 0;) {
    if (!std::ranges::all_of(lines, [&](const Line& line) { return line.cells[column].empty(); })) continue;
    for (Line& line : lines) line.cells.erase(line.cells.begin() + static_cast<ptrdiff_t>(column));
  }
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
      throw Error(fmt::format("line {}: two columns are named '{}'", lines[0].number, base::one_line(name)));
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

Json read_table(std::string_view text, Format format) {
  if (const size_t at = text.find('\0'); at != std::string_view::npos)
    throw Error(fmt::format("this is no table: byte {} is NUL", at));
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // DOS ends a file with this.
  auto [lines, separator] = cells_of(text, format);
  while (!lines.empty() && lines.back().is_empty()) lines.pop_back();
  if (lines.empty()) throw Error("the file is empty");
  square(lines);
  require_decimal_commas(lines, separator);

  const auto is_number = [](const std::string& cell) {
    return cell_value(cell).is_number() || complex_in(cell);
  };
  const auto is_name = [](const std::string& cell) { return !is_special(cell_value(cell)); };
  const auto first = std::ranges::find_if_not(lines, &Line::is_empty);
  if (std::ranges::none_of(first->cells, is_number) && std::ranges::any_of(first->cells, is_name)) {
    // The header gives each value its place, so the margin around it moves none.
    lines.erase(lines.begin(), first);
    drop_empty_columns(lines);
    Json columns = columns_of(lines);
    return columns.contains("Frame") && columns.size() > 1 && lines.size() > 1 ? log_of(std::move(columns))
                                                                               : columns;
  }
  if (format == Format::kTxt && separator == '\t')
    drop_empty_columns(lines);  // Those tabs only line the others up.
  Json rows = Json::array();
  for (const Line& line : lines) {
    Json row = Json::array();
    for (const std::string& cell : line.cells) row.push_back(cell_value(cell));
    rows.push_back(row.size() == 1 ? std::move(row[0]) : std::move(row));
  }
  return rows;
}

}  // namespace twinproof::compare
