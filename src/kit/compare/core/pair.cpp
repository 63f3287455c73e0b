#include "kit/compare/core/pair.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "numeric/ieee_arithmetic.h"
#include "numeric/integer.h"

namespace twinproof::compare {
namespace {

constexpr int64_t kMostParts = 256;
constexpr int64_t kLeastPart = int64_t{128} * kBlockLength;

}  // namespace

ElementType grid_of(ElementType expected, ElementType actual) {
  return numeric::info_of(expected).epsilon() > numeric::info_of(actual).epsilon() ? expected : actual;
}

Pair::Pair(Tensor expected, Tensor actual, const Tolerance& tolerance, ElementType grid)
    : expected_(std::move(expected)),
      actual_(std::move(actual)),
      merged_{expected_.merged(), actual_.merged()},
      tolerance_(tolerance),
      grid_(grid),
      count_(expected_.count()) {}

bool Pair::is_complex() const {
  const auto has_parts = [](const Tensor& side) { return !side.shape.empty() && side.shape.back() == 2; };
  return (expected_.is_complex || actual_.is_complex) && has_parts(expected_) && has_parts(actual_);
}

std::vector<size_t> Pair::value_axes() const {
  std::vector<size_t> axes = expected_.long_axes();
  if (is_complex()) axes.pop_back();
  return axes;
}

size_t Pair::parts() const { return std::clamp<int64_t>(count_ / kLeastPart, 1, kMostParts); }

Totals Pair::judge(int64_t first, bool wants_ulps, Block& block) const {
  block.first = first;
  block.is_complex = is_complex();
  block.length = static_cast<int>(std::min<int64_t>(kBlockLength, count_ - first));
  std::array<std::array<std::byte, sizeof(Block::Doubles)>, 2> scratch;
  Totals totals = judge_block({merged_[0].packed(first, block.length, scratch[0].data()),
                               merged_[1].packed(first, block.length, scratch[1].data()), expected_.type,
                               actual_.type, grid_, &tolerance_, wants_ulps},
                              block);
  for (int i = 0; limits_ != nullptr && i < block.length; ++i) {
    const bool are_numbers = block.error[i] != kNotTwoNumbers;
    if (block.outcome[i] != Block::kRejected ||
        (are_numbers ? block.error[i] : INFINITY) > limits_[first + i])
      continue;
    block.outcome[i] = Block::kWithin;
    --totals.rejected;
    totals.not_two_numbers -= are_numbers ? 0 : 1;
  }
  return totals;
}

Pair Pair::within(const double* limits) const {
  Pair limited = *this;
  limited.limits_ = limits;
  return limited;
}

void Pair::for_blocks(bool wants_ulps, const Visit& visit) const {
  const auto length =
      numeric::round_up<int64_t>(numeric::ceil_div(count_, static_cast<int64_t>(parts())), kBlockLength);
  const auto run = [&](size_t part) {
    Block block;
    const int64_t start = static_cast<int64_t>(part) * length;
    for (int64_t first = start; first < std::min(start + length, count_); first += kBlockLength) {
      if (!visit(part, block, judge(first, wants_ulps, block))) return;
    }
  };
  if (parts() == 1) return run(0);
  tbb::parallel_for(size_t{0}, parts(), [&](size_t part) {
    // In a user's program, the workers may have been started under other settings.
    const numeric::IeeeArithmetic ieee;
    run(part);
  });
}

Totals Pair::totals() const {
  struct alignas(128) Part {  // Each part has cache lines of its own.
    Totals totals;
  };
  std::vector<Part> of_part(parts());
  for_blocks(false, [&](size_t part, const Block& /*block*/, const Totals& totals) {
    of_part[part].totals.add(totals);
    return true;
  });
  Totals all;
  for (const Part& part : of_part) all.add(part.totals);
  return all;
}

std::optional<Totals> Pair::totals_if_accepted(bool only_numbers) const {
  std::vector<Totals> of_part(parts());
  std::atomic<bool> is_accepted = true;
  for_blocks(false, [&](size_t part, const Block& /*block*/, const Totals& totals) {
    of_part[part].add(totals);
    if (totals.rejected > (only_numbers ? totals.not_two_numbers : 0)) is_accepted = false;
    return is_accepted.load();
  });
  if (!is_accepted) return std::nullopt;
  Totals all;
  for (const Totals& part : of_part) all.add(part);
  return all;
}

std::optional<int64_t> Pair::find_rejected(const std::function<bool(const Block&, int)>& unwanted) const {
  std::atomic<int64_t> found = count_;
  for_blocks(false, [&](size_t /*part*/, const Block& block, const Totals& totals) {
    for (int i = 0; totals.rejected > 0 && i < block.length; ++i) {
      if (block.outcome[i] != Block::kRejected || !unwanted(block, i)) continue;
      for (int64_t known = found;
           block.first + i < known && !found.compare_exchange_weak(known, block.first + i);) {
      }
      return false;
    }
    return block.first < found;
  });
  return found < count_ ? std::optional(found.load()) : std::nullopt;
}

int64_t Pair::worst(const Totals& totals) const {
  Block block;
  judge(totals.worst, false, block);
  return totals.worst +
         (std::max_element(block.error.begin(), block.error.begin() + block.length) - block.error.begin());
}

long double relative_rms(long double squared_errors, uint64_t numbers, double largest_expected) {
  if (squared_errors == 0) return 0;
  return largest_expected == 0 ? INFINITY : std::sqrt(squared_errors / numbers) / largest_expected;
}

}  // namespace twinproof::compare
