#pragma once

#include <string>
#include <vector>

#include "kit/compare/read/formats.h"

namespace twinproof::compare {

struct SplitTable {
  struct Line {
    size_t number;
    std::vector<std::string> cells;

    bool is_empty() const;
  };

  /// Blank lines and comments are not among these. Lines of empty cells are.
  std::vector<Line> lines;
  char separator;  // A space stands for any run of spaces and tabs.
};

SplitTable cells_of(std::string_view text, Format format);

/// Returns the cell with the decimal point and the minus sign of C.
std::string pointed(std::string cell);

}  // namespace twinproof::compare
