// Both sides become doubles, which hold every type exactly but for the largest 64-bit integers; a block with
// one of those takes its differences in long double. Bound by memory for fp32 and wider types.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kit/compare/core/block.cpp"
#include "kit/compare/core/block.h"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "kit/compare/core/tolerance.h"
#include "numeric/element.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::compare::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> f64;
constexpr hn::ScalableTag<uint64_t> u64;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(f64));
using F64 = hn::Vec<decltype(f64)>;

/// The compiler turns this loop into this instruction set's vectors.
template <class Stored, class Widen>
HWY_INLINE void widen_each(const std::byte* from, int length, double* HWY_RESTRICT to, Widen widen) {
  for (int i = 0; i < length; ++i) {
    Stored stored;
    std::memcpy(&stored, from + i * sizeof stored, sizeof stored);
    to[i] = widen(stored);
  }
}

template <class Stored>
HWY_INLINE void widen_each(const std::byte* from, int length, double* HWY_RESTRICT to) {
  widen_each<Stored>(from, length, to, [](Stored stored) HWY_ATTR { return static_cast<double>(stored); });
}

/// A half's bits, moved to a float's fields, lack only the difference of the two exponent biases. Subnormal
/// halves are converted through integers, since their floats would be subnormal too, and slow.
HWY_INLINE float from_half(uint16_t half) {
  const uint32_t digits = half & 0x7FFFU;
  const uint32_t normal = (digits << 13) + (digits >= 0x7C00 ? 224U << 23 : 112U << 23);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(digits)) * 0x1p-24F);
  const uint32_t is_subnormal = digits < 0x400 ? UINT32_MAX : 0;
  return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) | (half & 0x8000U) << 16);
}

const std::array<double, 256>& values_of_bytes(ElementType type) {
  static const auto kTables = [] {
    std::array<std::array<double, 256>, static_cast<size_t>(ElementType::kBool) + 1> tables{};
    for (size_t t = 0; t < tables.size(); ++t) {
      for (size_t bits = 0; bits < 256; ++bits) {
        const std::array<std::byte, 8> bytes = {static_cast<std::byte>(bits)};
        tables[t][bits] = static_cast<double>(numeric::value_of(static_cast<ElementType>(t), bytes.data()));
      }
    }
    return tables;
  }();
  return kTables[static_cast<size_t>(type)];
}

void widen(ElementType type, const std::byte* from, int length, double* HWY_RESTRICT to) {
  using enum ElementType;
  switch (type) {
    case kFp64:
      return widen_each<double>(from, length, to);
    case kFp32:
      return widen_each<float>(from, length, to);
    case kFp16:
      return widen_each<uint16_t>(from, length, to, [](uint16_t bits) HWY_ATTR { return from_half(bits); });
    case kBf16:
      return widen_each<uint16_t>(from, length, to,
                                  [](uint32_t bits) HWY_ATTR { return std::bit_cast<float>(bits << 16); });
    case kInt16:
      return widen_each<int16_t>(from, length, to);
    case kInt32:
      return widen_each<int32_t>(from, length, to);
    case kInt64:
      return widen_each<int64_t>(from, length, to);
    case kUint16:
      return widen_each<uint16_t>(from, length, to);
    case kUint32:
      return widen_each<uint32_t>(from, length, to);
    case kUint64:
      return widen_each<uint64_t>(from, length, to);
    default:
      return widen_each<uint8_t>(from, length, to, [&values = values_of_bytes(type)](uint8_t bits) HWY_ATTR {
        return values[bits];
      });
  }
}

bool was_rounded(ElementType type, const double* values, int length) {
  return (type == ElementType::kInt64 || type == ElementType::kUint64) &&
         std::any_of(values, values + length, [](double value) { return std::abs(value) >= 0x1p53; });
}

void subtract(const BlockJob& job, Block& block, int padded) {
  for (int i = 0; i < padded; i += kLanes) {
    hn::Store(hn::Abs(hn::Sub(hn::Load(f64, &block.actual[i]), hn::Load(f64, &block.expected[i]))), f64,
              &block.error[i]);
  }
  if (!was_rounded(job.expected_type, block.expected.data(), block.length) &&
      !was_rounded(job.actual_type, block.actual.data(), block.length)) {
    return;
  }
  const auto value = [](ElementType type, const std::byte* first, ptrdiff_t i) {
    return numeric::value_of(type, first + i * numeric::info_of(type).bytes);
  };
  for (int i = 0; i < block.length; ++i) {
    block.error[i] = static_cast<double>(
        std::abs(value(job.actual_type, job.actual, i) - value(job.expected_type, job.expected, i)));
  }
}

/// Returns the rank of x, rounded to a narrower float, among all such floats; both zeros have rank 0. The
/// ranks go on beyond the largest float, so that a value which would overflow is far from it.
HWY_INLINE F64 rank(F64 x, const numeric::ElementInfo& grid, double per_subnormal_step) {
  const int dropped = 52 - grid.fraction_bits();
  const F64 size = hn::Abs(x);
  const F64 whole = hn::Set(f64, 0x1p52);  // Adding this rounds to an integer, which the low bits then hold.
  const auto least_normal = hn::Set(u64, static_cast<uint64_t>(1024 - grid.bias) << 52);
  const auto fields = hn::Add(hn::Sub(hn::BitCast(u64, size), least_normal), hn::Set(u64, uint64_t{1} << 52));
  const auto to_even = hn::Add(hn::And(hn::ShiftRightSame(fields, dropped), hn::Set(u64, 1)),
                               hn::Set(u64, (uint64_t{1} << (dropped - 1)) - 1));
  const F64 normal = hn::Or(hn::BitCast(f64, hn::ShiftRightSame(hn::Add(fields, to_even), dropped)), whole);
  const F64 subnormal = hn::Add(hn::Mul(size, hn::Set(f64, per_subnormal_step)), whole);
  const F64 place = hn::IfThenElse(hn::Lt(size, hn::BitCast(f64, least_normal)), subnormal, normal);
  return hn::CopySignToAbs(hn::Sub(place, whole), x);
}

void count_ulps(ElementType type, Block& block, int padded) {
  const numeric::ElementInfo grid = numeric::info_of(type);
  if (!grid.is_float()) {
    std::copy_n(block.error.begin(), padded, block.ulps.begin());
  } else if (type == ElementType::kFp64) {
    for (int i = 0; i < padded; ++i) {
      const auto e = std::bit_cast<uint64_t>(std::abs(block.expected[i]));
      const auto a = std::bit_cast<uint64_t>(std::abs(block.actual[i]));
      const bool same_side = std::signbit(block.expected[i]) == std::signbit(block.actual[i]);
      block.ulps[i] = static_cast<double>(same_side ? std::max(e, a) - std::min(e, a) : e + a);
    }
  } else {
    const double per_step = std::ldexp(1.0, grid.bias - 1 + grid.fraction_bits());
    for (int i = 0; i < padded; i += kLanes) {
      hn::Store(hn::Abs(hn::Sub(rank(hn::Load(f64, &block.actual[i]), grid, per_step),
                                rank(hn::Load(f64, &block.expected[i]), grid, per_step))),
                f64, &block.ulps[i]);
    }
  }
}

/// Every condition is written so that a NaN fails it.
Totals decide(const Tolerance& tolerance, Block& block, int padded) {
  const bool exact = is_exact(tolerance);
  const bool bounded = tolerance.absolute || tolerance.relative;
  const bool by_ulps = tolerance.ulps.has_value();
  const F64 absolute = hn::Set(f64, tolerance.absolute.value_or(0));
  const F64 relative = hn::Set(f64, tolerance.relative.value_or(0));
  const F64 most_ulps = hn::Set(f64, static_cast<double>(tolerance.ulps.value_or(0)));
  const F64 most = hn::Set(f64, DBL_MAX);
  const F64 one = hn::Set(f64, 1);
  F64 largest_error = hn::Zero(f64);
  F64 largest_expected = hn::Zero(f64);
  F64 outcomes = hn::Zero(f64);
  F64 differing = hn::Zero(f64);
  Totals totals;
  for (int i = 0; i < padded; i += kLanes) {
    const F64 e = hn::Load(f64, &block.expected[i]);
    const F64 a = hn::Load(f64, &block.actual[i]);
    const F64 distance = hn::Load(f64, &block.error[i]);
    const auto e_is_finite = hn::Le(hn::Abs(e), most);
    const auto numbers = hn::And(e_is_finite, hn::Le(hn::Abs(a), most));
    auto same = hn::And(hn::Eq(distance, hn::Zero(f64)),
                        hn::Eq(hn::CopySignToAbs(one, e), hn::CopySignToAbs(one, a)));
    auto within = exact ? same : numbers;
    if (bounded) {
      const F64 bound = hn::Min(hn::Add(absolute, hn::Mul(relative, hn::Abs(e))), most);
      within = hn::And(within, hn::Le(distance, bound));
    }
    if (by_ulps) within = hn::And(within, hn::Le(hn::Load(f64, &block.ulps[i]), most_ulps));
    F64 error = hn::Min(distance, most);
    if (HWY_UNLIKELY(!hn::AllTrue(f64, numbers))) {
      const auto both_nan = hn::Not(hn::Or(hn::Eq(e, e), hn::Eq(a, a)));
      const auto special = hn::AndNot(numbers, hn::Or(both_nan, hn::Eq(e, a)));
      totals.special += hn::CountTrue(f64, special);
      totals.not_two_numbers += hn::CountTrue(f64, hn::Not(hn::Or(numbers, special)));
      same = hn::Or(same, special);
      error = hn::IfThenElse(numbers, error, hn::IfThenZeroElse(special, hn::Set(f64, kNotTwoNumbers)));
    }
    const F64 outcome = hn::IfThenZeroElse(
        same, hn::IfThenElse(within, hn::Set(f64, Block::kWithin), hn::Set(f64, Block::kRejected)));
    hn::Store(error, f64, &block.error[i]);
    hn::Store(outcome, f64, &block.outcome[i]);
    outcomes = hn::Add(outcomes, outcome);
    differing = hn::Add(differing, hn::IfThenZeroElse(same, one));
    largest_error = hn::Max(largest_error, error);
    largest_expected = hn::Max(largest_expected, hn::IfThenElseZero(e_is_finite, hn::Abs(e)));
  }
  static_assert(Block::kWithin == 1 && Block::kRejected == 2);
  totals.differing = static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(f64, differing)));
  totals.rejected = static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(f64, outcomes))) - totals.differing;
  totals.largest_error = hn::GetLane(hn::MaxOfLanes(f64, largest_error));
  totals.largest_expected = hn::GetLane(hn::MaxOfLanes(f64, largest_expected));
  totals.worst = block.first;
  return totals;
}

/// The errors are scaled by a power of two near the largest, so that no square overflows or vanishes. Every
/// instruction set keeps eight partial sums, so that the result does not depend on the machine.
long double sum_of_squares(const Block& block, int padded, double largest) {
  const auto scale =
      std::bit_cast<double>((2045 - std::min<uint64_t>(std::bit_cast<uint64_t>(largest) >> 52, 2044)) << 52);
  std::array<F64, 8 / kLanes> sums;
  sums.fill(hn::Zero(f64));
  for (int i = 0; i < padded; i += 8) {
    for (int part = 0; part < 8 / kLanes; ++part) {
      const F64 scaled = hn::Mul(hn::Max(hn::Load(f64, &block.error[i + part * kLanes]), hn::Zero(f64)),
                                 hn::Set(f64, scale));
      sums[part] = hn::Add(sums[part], hn::Mul(scaled, scaled));
    }
  }
  std::array<double, 8> lanes{};
  for (size_t part = 0; part < sums.size(); ++part) hn::StoreU(sums[part], f64, &lanes[part * kLanes]);
  double total = 0;
  for (const double lane : lanes) total += lane;
  return static_cast<long double>(total) / scale / scale;
}

Totals judge_lanes(const BlockJob& job, Block& block) {
  const int padded = (block.length + 7) / 8 * 8;  // The padding is pairs of zeros, which count as nothing.
  widen(job.expected_type, job.expected, block.length, block.expected.data());
  widen(job.actual_type, job.actual, block.length, block.actual.data());
  for (int i = block.length; i < padded; ++i) block.expected[i] = block.actual[i] = 0;
  subtract(job, block, padded);
  if (job.wants_ulps || job.tolerance->ulps) count_ulps(job.grid, block, padded);
  Totals totals = decide(*job.tolerance, block, padded);
  if (totals.largest_error > 0) totals.squared_errors = sum_of_squares(block, padded, totals.largest_error);
  return totals;
}

}  // namespace
}  // namespace twinproof::compare::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::compare {

HWY_EXPORT(judge_lanes);

double modulus(double real, double imaginary) {
  const double squared = real * real + imaginary * imaginary;
  if (std::isnormal(squared) && real != 0 && imaginary != 0) return std::sqrt(squared);
  return std::min(std::hypot(std::isfinite(real) ? real : 0, std::isfinite(imaginary) ? imaginary : 0),
                  DBL_MAX);
}

namespace {

/// Judges anew, as complex numbers, the parts that `totals` has judged one by one. ULPs stay per part.
void join_parts(const Tolerance& tolerance, Block& block, Totals& totals) {
  totals.rejected = totals.not_two_numbers;
  totals.squared_errors = 0;
  for (int i = 0; i < block.length; i += 2) {
    const double size = block.size(i);
    totals.largest_expected = std::max(totals.largest_expected, size);
    if (block.outcome[i] == Block::kSame && block.outcome[i + 1] == Block::kSame) continue;
    const double error = modulus(std::max(block.error[i], 0.0), std::max(block.error[i + 1], 0.0));
    totals.largest_error = std::max(totals.largest_error, error);
    totals.squared_errors += 2.0L * error * error;  // The mean is taken over the parts.
    const bool is_beyond = (tolerance.absolute || tolerance.relative) &&
                           error > tolerance.absolute.value_or(0) + tolerance.relative.value_or(0) * size;
    for (const int part : {i, i + 1}) {
      if (block.outcome[part] == Block::kSame || block.error[part] == kNotTwoNumbers) continue;
      const bool is_rejected = is_beyond || is_exact(tolerance) || block.error[part] == DBL_MAX ||
                               (tolerance.ulps && block.ulps[part] > static_cast<double>(*tolerance.ulps));
      block.error[part] = error;
      block.outcome[part] = is_rejected ? Block::kRejected : Block::kWithin;
      totals.rejected += is_rejected ? 1 : 0;
    }
  }
}

}  // namespace

Totals judge_block(const BlockJob& job, Block& block) {
  Totals totals = HWY_DYNAMIC_DISPATCH(judge_lanes)(job, block);
  if (block.is_complex) join_parts(*job.tolerance, block, totals);
  return totals;
}

void Totals::add(const Totals& later) {
  special += later.special;
  differing += later.differing;
  rejected += later.rejected;
  not_two_numbers += later.not_two_numbers;
  if (later.largest_error > largest_error) worst = later.worst;
  largest_error = std::max(largest_error, later.largest_error);
  largest_expected = std::max(largest_expected, later.largest_expected);
  squared_errors += later.squared_errors;
}

}  // namespace twinproof::compare
#endif
