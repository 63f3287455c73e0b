// The tests that turn a twin's scores into a verdict. A score is an error over what rounding explains there.
#pragma once

#include <string>
#include <vector>

#include "passes/rounding.h"

namespace twinproof::compare {

struct Objection {
  enum class Kind : uint8_t { kLost, kEverywhere, kSomeValues, kOneSlice, kSmallValues, kBias };

  Kind kind;
  /// It completes a sentence about the result, as in "is off by 14 times what rounding explains".
  std::string text;
  /// The elements whose scores are above this are to blame.
  double least_score = 0;
  /// Of a bias: its place in Bias, and its size there.
  size_t direction = 0;
  double bias = 0;
};

/// The mean signed scores: away from zero, and upward.
using Bias = std::array<double, 2>;

/// The scores of one result, or of several calls' results together.
struct Scores {
  using Sums = std::array<int64_t, passes::Weigh::kSums>;

  /// Each part has whole rows, so the parts' errors are independent even where a row's are not.
  std::vector<Sums> parts;
  double peak = 0;
  double zero_peak = 0;
  /// The largest root mean square in a row or a column, if the peak made that worth finding.
  double worst_slice = 0;
  std::string slice_name;
  int64_t slices = 1;
  /// The largest bias that a right implementation has shown.
  Bias right_bias = {};
  /// So many values equal the one before in size, and so share its error.
  int64_t repeats = 0;
  /// Whether the reference's own errors exceed its values, so that only NaN and infinities say anything.
  bool is_hopeless = false;
  /// These are as in Model.
  bool is_coarse = false;
  bool minds_small_values = true;
  bool minds_bias = true;

  static Scores of(const passes::Totals& totals, int parts);
  /// Takes in the scores of another call, on other values.
  void pool(const Scores& other);

  int64_t sum(int k) const;
  int64_t judged() const { return sum(passes::Weigh::kJudged); }
  /// Returns the root mean square.
  double times_rounding() const;
  Bias bias() const;
  double slice_limit() const;

  std::optional<Objection> objection() const;
  /// Whether more runs of the reference, which make the estimates less generous, could bring an objection.
  bool is_close() const;
  /// Whether a twin of zeros would pass.
  bool is_blind() const;

 private:
  double root_of_mean(int k, double unit) const;
  double overall_limit() const;
  std::optional<Objection> objection_to_bias(size_t direction) const;
};

}  // namespace twinproof::compare
