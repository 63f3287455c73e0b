// What a run of the gate found, and the two ways to tell it.
#pragma once

#include <string>
#include <vector>

#include "parity/gate.h"

namespace twinproof::parity {

struct Coverage {
  struct Row {
    std::string name;
    std::vector<Cell> cells;  // one for each backend
  };

  std::vector<Backend> backends;
  std::vector<Row> metrics;
  std::vector<Row> operations;

  bool has(Cell::Verdict verdict) const;

  /// Each failure with its replay, the matrix, and a line for each backend.
  std::string text() const;
  std::string json() const;
};

}  // namespace twinproof::parity
