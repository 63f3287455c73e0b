// These plain values hold the outcome of a comparison. The judge fills them in, and the reports print them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace twinproof::compare {

struct Mismatch {
  std::string where;  // This is "frame 3", "[2, 17]" or a JSON pointer.
  std::string expected;
  std::string actual;
};

/// A pattern holds for every rejected value, and is too regular for chance.
struct Pattern {
  /// A pattern of the values is never-written, layout, shift, scale, offset or rounding. A pattern of their
  /// places is border, tail, periodic, slice or block. Against a truth, it may be a cause that was checked:
  /// truncation, narrow-result, narrow-inputs, narrow-sums, dropped-terms, epsilon or overflow.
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
  /// `axes` and `cell` each describe the map's rows first, and then its columns.
  std::vector<int64_t> axes;
  std::vector<int64_t> cell;   // This many elements make one cell.
  int64_t columns = 0;         // The map is this many cells wide.
  std::vector<double> errors;  // These go row by row, with -1 as in KeyDifference::errors.
};

struct KeyDifference {
  std::string key;
  std::string tolerance;
  uint64_t compared = 0;
  uint64_t rejected = 0;  // These are outside the tolerance.
  double largest_error = 0;
  /// `first` and `worst` are chosen among the rejected values, or among all that differ if none is rejected.
  Mismatch first;
  Mismatch worst;
  /// The error of each frame or element, in order. A long series keeps the largest of each `errors_stride`. A
  /// pair that is not two numbers has -1.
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
  /// Against a truth, this says how the errors exceed rounding, as in "is off by 14 times what rounding
  /// explains".
  std::string finding;

  /// Says how many values differ, and names the first and the worst.
  std::string headline() const;
  /// Names the tightest tolerances that would have passed, or says that none would. Plain bytes get no
  /// advice.
  std::string remedy() const;
  /// Describes a rejected key: the worst pair, the patterns, the histogram and the tightest tolerance.
  std::vector<std::string> diagnosis() const;
};

struct Comparison {
  uint64_t compared = 0;
  /// NaN, infinities and nulls that matched themselves. They prove nothing, so they are not among `compared`.
  uint64_t special = 0;
  /// These concern the whole: a different shape, a key that matches nothing, no values, a failed audit.
  std::vector<std::string> faults;
  std::vector<KeyDifference> differences;  // The rejected keys come first.
  std::vector<std::string> warnings;
  bool audited = false;
  /// These totals cover all keys, also those beyond the limit of `differences`.
  uint64_t rejected = 0;
  uint64_t unlisted_differences = 0;
  /// Against a truth, this is the largest of the results' errors, as a multiple of what rounding explains.
  std::optional<double> times_rounding;

  bool passed() const;
  bool identical() const { return faults.empty() && differences.empty() && !times_rounding; }

  /// Says in one line what was compared, or the first thing that is wrong.
  std::string summary() const;
  /// Lists every fault and every differing key, with the diagnosis indented below each rejected one.
  std::vector<std::string> lines() const;
};

}  // namespace twinproof::compare
