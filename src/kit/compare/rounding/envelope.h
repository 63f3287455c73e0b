// An Envelope knows, for each element of one result, how much error rounding explains. It starts from the
// truth, and learns from each run that it is shown. All its work is done where the tensors are.
#pragma once

#include "kit/compare/core/comparison.h"
#include "kit/compare/rounding/model.h"
#include "kit/compare/rounding/scores.h"
#include "passes/place.h"

namespace twinproof::compare {

/// What a Census pass found.
struct Profile {
  /// The root mean square of the finite values that are not zero, without those that stand far above the
  /// rest.
  double typical = 0;
  double largest = 0;
  int64_t negatives = 0;
  bool has_nans = false;
  /// The values that are not zero, and have the size of the one before.
  int64_t repeats = 0;
  uint64_t hash = 0;
  /// The values that are finite and not zero.
  uint64_t numbers = 0;
  /// Their root mean square.
  double root_mean_square = 0;
};

Profile profile_of(passes::Place& place, const TensorView& tensor);

/// Every tensor that it is given has the truth's shape, and is at its place.
class Envelope {
 public:
  using Allocate = std::function<std::shared_ptr<void>(size_t bytes)>;

  /// It keeps a copy of `truth`. `reference` is the reference's result in the working types.
  Envelope(passes::Place& place, Allocate allocate, const TensorView& truth, const TensorView& reference,
           const Model& model);

  /// Takes the truth and the reference's result for inputs that were moved by about a step of their type.
  void add_nearby(const TensorView& truth, const TensorView& reference);
  /// Takes the truths for inputs that were moved by kShiftInGrains, one way and the opposite way.
  void add_shifts(const TensorView& up, const TensorView& down, bool lifts_zeros);
  /// Takes the result of another right implementation. Those of one round add up, and rounds are averaged.
  void add_other(const TensorView& truth, const TensorView& result, bool starts_round);

  /// Whether the truth is beyond the type's range somewhere.
  bool is_out_of_range() const { return is_out_of_range_; }
  /// Whether the reference is not finite somewhere although the truth is in range.
  bool breaks_down() const { return breaks_down_; }
  bool has_jumps() const { return jumps_ > 0; }
  /// Lets the twin be NaN or infinite anywhere.
  void excuse_overflow() { weigh_.excuses_overflow = true; }

  Scores weigh(const TensorView& twin) const;
  /// Says where the errors are, and what can be seen of their cause. It copies the tensors to the host.
  KeyDifference explain(const TensorView& twin, const Objection& objection) const;

  const TensorView& truth() const { return truth_; }
  const Profile& profile() const { return profile_; }
  const Model& model() const { return model_; }
  /// Returns the typical error that rounding explains.
  double floor() const { return weigh_.floor; }
  /// Returns how far the truth typically moves, over the share by which the inputs do.
  double sensitivity() const;

 private:
  double* zeros(int64_t count, std::shared_ptr<void>& owner) const;
  void add_errors(double*& squares, const TensorView& truth, const TensorView& result, bool can_void);
  /// Finds the floor anew, and notes the bias of a right result.
  void settle(const TensorView& truth, const TensorView& result);
  passes::Margins find_margins(std::shared_ptr<void>& owner) const;
  void find_worst_slice(passes::Weigh weigh, Scores& scores) const;

  passes::Place* place_;
  Allocate allocate_;
  Model model_;
  std::vector<std::shared_ptr<void>> memory_;
  TensorView truth_;
  Profile profile_;
  passes::Weigh weigh_;
  int own_runs_ = 0;
  int other_rounds_ = 0;
  int shift_runs_ = 0;
  bool is_out_of_range_ = false;
  bool breaks_down_ = false;
  int64_t jumps_ = 0;
  double largest_jump_ = 0;
  Bias right_bias_ = {};
};

}  // namespace twinproof::compare
