// The outcome of comparing two results, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace twinproof::compare {

/// One pair of values, as text.
struct Mismatch {
  std::string where;  // "frame 3", "[2, 17]" or a JSON pointer
  std::string expected;
  std::string actual;
};

/// Something that holds for every rejected value, and is too regular for chance.
struct Pattern {
  /// Of the values: never-written, layout, shift, scale, offset or rounding. Of their places: border, tail,
  /// periodic, slice or block.
  std::string kind;
  std::string text;
};

/// Each of these bounds, alone, would have passed. They are rounded up to three digits.
struct Tightest {
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<double> ulps;
  std::optional<double> rms;
};

/// The largest error over two axes of a tensor, and over all its other axes.
struct HeatMap {
  /// Both have the rows' first, then the columns'.
  std::vector<int64_t> axes;
  std::vector<int64_t> cell;   // elements to a cell
  int64_t columns = 0;         // of cells
  std::vector<double> errors;  // row by row; -1 as in KeyDifference::errors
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

  std::vector<int64_t> shape;
  uint64_t not_two_numbers = 0;
  /// Element k counts the differing numbers that are 0, 1, 2, 3 to 4, 5 to 8, … steps of `ulp_type` apart.
  std::vector<uint64_t> ulp_histogram;
  std::string ulp_type;
  std::vector<Pattern> patterns;
  Tightest tightest;
  HeatMap heat_map;

  /// How many differ, the first and the worst.
  std::string headline() const;
  /// The tightest tolerances that would have passed, or that none would; empty for plain bytes.
  std::string remedy() const;
  /// Of a rejected key: the worst pair, the patterns, the histogram and the tightest tolerance.
  std::vector<std::string> diagnosis() const;
};

struct Comparison {
  uint64_t compared = 0;
  /// NaN, infinities and nulls that matched themselves. They prove nothing, so they are not among `compared`.
  uint64_t special = 0;
  /// Faults of the whole: a different shape, a key that matches nothing, nothing to compare, a failed audit.
  std::vector<std::string> faults;
  std::vector<KeyDifference> differences;  // rejected keys first
  std::vector<std::string> warnings;
  bool audited = false;
  /// Over all keys, those beyond the limit of `differences` too.
  uint64_t rejected = 0;
  uint64_t unlisted_differences = 0;

  bool passed() const;
  bool identical() const { return faults.empty() && differences.empty(); }

  /// One line: what was compared, or the first thing that is wrong.
  std::string summary() const;
  /// Every fault and every differing key, with the diagnosis indented below each rejected one.
  std::vector<std::string> lines() const;
};

}  // namespace twinproof::compare
