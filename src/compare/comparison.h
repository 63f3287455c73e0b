// The outcome of comparing two results, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace twinproof::compare {

/// One pair of values, as text.
struct Mismatch {
  std::string where;  // "frame 3", or a JSON pointer
  std::string expected;
  std::string actual;
};

/// The values of one key, of which some are not identical.
struct KeyDifference {
  std::string key;
  std::string tolerance;
  uint64_t compared = 0;
  uint64_t rejected = 0;  // outside the tolerance
  double largest_error = 0;
  /// Among the rejected values, or among all that differ if none is.
  Mismatch first;
  Mismatch worst;
  /// The error of each frame or element in turn; long series keep the largest of each `errors_stride`.
  /// A pair that is not two numbers has -1.
  std::vector<double> errors;
  uint64_t errors_stride = 1;
};

struct Comparison {
  uint64_t compared = 0;
  /// NaN, infinities and nulls that matched themselves. They prove nothing, so they are not among `compared`.
  uint64_t special = 0;
  /// Faults of the whole: a different shape, a key that matches nothing, nothing to compare.
  std::vector<std::string> faults;
  std::vector<KeyDifference> differences;  // rejected keys first
  std::vector<std::string> warnings;

  bool passed() const;
  bool identical() const { return faults.empty() && differences.empty(); }

  /// One line: what was compared, or the first thing that is wrong.
  std::string summary() const;
  /// Every fault and every differing key, a line each.
  std::vector<std::string> lines() const;
};

}  // namespace twinproof::compare
