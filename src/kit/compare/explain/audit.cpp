#include "kit/compare/explain/audit.h"

#include <algorithm>
#include <cmath>

namespace twinproof::compare {
namespace {

/// In a long tensor of one axis, a warp's elements stand for a row.
constexpr int64_t kFlatRow = 32;

class Auditor {
 public:
  Auditor(const Pair& pair, const Totals& totals)
      : pair_(pair), totals_(totals), expected_(pair.expected()) {}

  DecoyFate filled_with(double value, const Tensor& part) const {
    const Tensor decoy = Tensor::of({&value, part.shape, Shape(part.shape.size(), 0)});
    return fate(part, decoy, true);
  }

  DecoyFate constant() const {
    if (pair_.count() - totals_.special < 2) return DecoyFate::kNotTried;
    const auto [least, most, mean] = range();
    // The bounds around the least and the largest value are the two that a constant must meet.
    const double relative = pair_.tolerance().relative.value_or(0);
    const double middle = (least + relative * std::abs(least)) / 2 + (most - relative * std::abs(most)) / 2;
    // Steps grow with the value, so in ULPs the middle is nearer to the geometric mean.
    const double geometric = std::copysign(std::sqrt(std::abs(least)) * std::sqrt(std::abs(most)), most);
    DecoyFate best = DecoyFate::kCaught;
    for (const double value : {least == most ? least : middle, mean, geometric}) {
      if (best == DecoyFate::kCaught) best = filled_with(value, expected_);
    }
    return best;
  }

  DecoyFate shift() const {
    const std::vector<size_t> axes = pair_.value_axes();
    if (axes.empty()) return DecoyFate::kNotTried;
    const int64_t overlap = expected_.shape[axes.back()] - 1;
    return fate(expected_.slice(axes.back(), 1, overlap), expected_.slice(axes.back(), 0, overlap), false);
  }

  /// Tries a result whose last row holds the one before it, or the zeros that it started with.
  DecoyFate stale_row() const {
    std::vector<size_t> axes = pair_.value_axes();
    if (axes.empty()) return DecoyFate::kNotTried;
    const int64_t rows = axes.size() == 1 && expected_.shape[axes[0]] >= 4 * kFlatRow ? kFlatRow : 1;
    if (axes.size() > 1) axes.pop_back();
    Tensor matrix = expected_;
    for (size_t i = 0; i + 1 < axes.size(); ++i) matrix = matrix.slice(axes[i], matrix.shape[axes[i]] - 1, 1);
    const int64_t first = matrix.shape[axes.back()] - rows;
    const Tensor last = matrix.slice(axes.back(), first, rows);
    const DecoyFate repeated = fate(last, matrix.slice(axes.back(), first - rows, rows), false);
    const bool zeros_pass = filled_with(0, last) == DecoyFate::kPasses;
    return zeros_pass ? DecoyFate::kPasses : repeated;
  }

 private:
  /// Judges a decoy for one part of the tensor, taking the rest to be right.
  DecoyFate fate(const Tensor& part, const Tensor& decoy, bool only_numbers) const {
    const auto totals = Pair(part, decoy, pair_.tolerance(), pair_.grid()).totals_if_accepted(only_numbers);
    if (!totals) return DecoyFate::kCaught;
    const uint64_t numbers = pair_.count() - totals_.special;
    if (const auto rms = pair_.tolerance().rms;
        rms && relative_rms(totals->squared_errors, numbers, totals_.largest_expected) > *rms)
      return DecoyFate::kCaught;
    return totals->largest_error == 0 ? DecoyFate::kIdentical : DecoyFate::kPasses;
  }

  /// Returns the least, the largest and the mean of the finite expected values.
  std::array<double, 3> range() const {
    struct Part {
      double least = INFINITY;
      double most = -INFINITY;
      long double sum = 0;
      uint64_t count = 0;

      void add(const Part& other) {
        *this = {std::min(least, other.least), std::max(most, other.most), sum + other.sum,
                 count + other.count};
      }
    };
    std::vector<Part> parts(pair_.parts());
    pair_.for_blocks(false, [&](size_t part, const Block& block, const Totals& /*totals*/) {
      Part own;
      for (const double value : std::span(block.expected).first(block.length)) {
        if (std::isfinite(value)) own.add({value, value, value, 1});
      }
      parts[part].add(own);
      return true;
    });
    Part all;
    for (const Part& part : parts) all.add(part);
    return {all.least, all.most, static_cast<double>(all.sum / std::max<uint64_t>(all.count, 1))};
  }

  const Pair& pair_;
  const Totals& totals_;
  const Tensor& expected_;
};

}  // namespace

std::array<DecoyFate, kDecoys.size()> try_decoys(const Pair& pair, const Totals& totals) {
  const Auditor auditor(pair, totals);
  return {auditor.filled_with(0, pair.expected()), auditor.constant(), auditor.shift(), auditor.stale_row()};
}

}  // namespace twinproof::compare
