// The survey is a second, closer pass over a pair that differs.
#pragma once

#include "kit/compare/core/comparison.h"
#include "kit/compare/core/pair.h"

namespace twinproof::compare {

struct Survey {
  /// These are chosen among the rejected elements, or among all that differ if none is rejected.
  int64_t first = 0;
  int64_t worst = 0;
  /// Only the members about the errors' sizes and places are set.
  KeyDifference figures;
};

Survey survey(const Pair& pair, const Totals& totals);

/// A rejected element.
struct Sample {
  int64_t index;
  double expected;
  double actual;
  double error;
};

/// Returns all of the `rejected` elements, or about a thousand drawn evenly from them.
std::vector<Sample> sample_rejected(const Pair& pair, uint64_t rejected);

}  // namespace twinproof::compare
