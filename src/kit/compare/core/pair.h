// A Pair holds two tensors under a tolerance, and passes over them on all cores. The judge and explain/ call
// it. It takes packed elements from each Tensor, and judge_block decides on them.
#pragma once

#include <functional>
#include <optional>

#include "kit/compare/core/block.h"
#include "kit/compare/core/tensor.h"

namespace twinproof::compare {

/// Returns the type whose steps are the ULPs between these two: the coarser float, if there is one.
ElementType grid_of(ElementType expected, ElementType actual);

/// Elements are paired by their number, so the shapes may differ while the counts agree.
class Pair {
 public:
  /// The tolerance has no growth left to apply.
  Pair(Tensor expected, Tensor actual, const Tolerance& tolerance, ElementType grid);

  const Tensor& expected() const { return expected_; }
  const Tensor& actual() const { return actual_; }
  const Tolerance& tolerance() const { return tolerance_; }
  ElementType grid() const { return grid_; }
  int64_t count() const { return count_; }
  /// A pair is complex if either side is, since a raw file or a JSON list cannot say so.
  bool is_complex() const;
  /// Returns the long axes, without the one that holds the parts of complex numbers.
  std::vector<size_t> value_axes() const;

  Pair under(const Tolerance& other) const { return {expected_, actual_, other, grid_}; }
  /// Returns the pair in which each element may also err by its own limit. The limits must outlive it.
  Pair within(const double* limits) const;
  bool has_limits() const { return limits_ != nullptr; }

  /// A pass is cut into this many parts whatever the machine, so that its result is the same everywhere.
  size_t parts() const;

  /// for_blocks runs the parts side by side, and the blocks of each in order, until a visit returns false.
  using Visit = std::function<bool(size_t part, const Block&, const Totals&)>;
  void for_blocks(bool wants_ulps, const Visit& visit) const;

  Totals totals() const;
  /// Gives up at the first rejected element. With `only_numbers`, NaN and infinities are never rejected.
  std::optional<Totals> totals_if_accepted(bool only_numbers = false) const;

  /// Returns the first rejected element that is `unwanted`, which is given a block and a position in it.
  std::optional<int64_t> find_rejected(const std::function<bool(const Block&, int)>& unwanted) const;

  int64_t worst(const Totals& totals) const;

  /// Fills the block that starts at `first`, a multiple of kBlockLength.
  Totals judge(int64_t first, bool wants_ulps, Block& block) const;

 private:
  Tensor expected_;
  Tensor actual_;
  std::array<Tensor, 2> merged_;
  Tolerance tolerance_;
  ElementType grid_;
  int64_t count_;
  const double* limits_ = nullptr;
};

/// Returns the root mean square of the errors of `numbers` values, as a share of `largest_expected`.
long double relative_rms(long double squared_errors, uint64_t numbers, double largest_expected);

}  // namespace twinproof::compare
