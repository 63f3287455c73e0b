// Where a walk's innermost loop runs along memory, the commonest steps take a vector of points at a time.
// Each `in_lanes` returns how many of a run's points it has done, and the step itself does the rest.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dnn/steps/simd_points.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

#include "kernels/dnn/steps/steps.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::dnn::HWY_NAMESPACE {
namespace points {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> f64;
constexpr hn::Rebind<float, decltype(f64)> f32;
using F64 = hn::Vec<decltype(f64)>;
constexpr int64_t kLanes = hn::MaxLanes(f64);
constexpr double kInfinity = numeric::series::kInfinity;

/// An operand whose stride is 0 or 1.
struct Operand {
  const double* first;
  bool moves;

  template <int kOperands>
  Operand(const double* data, const Walk<kOperands>& walk, const Offsets<kOperands>& at, int operand)
      : first(data + at[operand]), moves(walk.inner_stride(operand) != 0) {}

  HWY_INLINE F64 operator[](int64_t i) const {
    return moves ? hn::LoadU(f64, first + i) : hn::Set(f64, *first);
  }
};

template <int kOperands>
bool is_along_memory(const Walk<kOperands>& walk) {
  bool is_along = walk.inner_stride(0) == 1;
  for (int i = 1; i < kOperands; ++i) is_along = is_along && (walk.inner_stride(i) & ~int64_t{1}) == 0;
  return is_along;
}

template <class Value>
HWY_INLINE int64_t fill(double* out, int64_t count, Value value) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(value(i), f64, out + i);
  return i;
}

HWY_INLINE F64 horner(F64 q, std::initializer_list<double> from_highest) {
  F64 sum = hn::Set(f64, *from_highest.begin());
  for (const double* next = from_highest.begin() + 1; next != from_highest.end(); ++next)
    sum = hn::Add(hn::Set(f64, *next), hn::Mul(q, sum));
  return sum;
}

HWY_INLINE F64 power_of_two(F64 exponent) {
  const hn::RebindToUnsigned<decltype(f64)> u64;
  return hn::BitCast(f64,
                     hn::ShiftLeft<52>(hn::BitCast(u64, hn::Add(exponent, hn::Set(f64, 0x1p52 + 1023)))));
}

/// numeric::series::exp, operation for operation.
HWY_INLINE F64 exp(F64 wanted) {
  using numeric::series::kLn2Head;
  using numeric::series::kLn2Tail;
  const auto is_finite = hn::Lt(wanted, hn::Set(f64, 710));
  const auto is_zero = hn::Lt(wanted, hn::Set(f64, -746));
  const F64 x = hn::IfThenElseZero(hn::AndNot(is_zero, is_finite), wanted);
  const F64 n =
      hn::Sub(hn::Floor(hn::Add(hn::Mul(x, hn::Set(f64, std::numbers::log2e)), hn::Set(f64, 2048.5))),
              hn::Set(f64, 2048));
  const F64 r = hn::Sub(hn::Sub(x, hn::Mul(n, hn::Set(f64, kLn2Head))), hn::Mul(n, hn::Set(f64, kLn2Tail)));
  const F64 q = hn::Mul(r, r);
  const F64 even = horner(q, {1. / 479001600, 1. / 3628800, 1. / 40320, 1. / 720, 1. / 24, 1. / 2});
  const F64 odd = horner(q, {1. / 6227020800, 1. / 39916800, 1. / 362880, 1. / 5040, 1. / 120, 1. / 6});
  const F64 near_one = hn::Add(hn::Set(f64, 1), hn::Add(r, hn::Mul(q, hn::Add(even, hn::Mul(r, odd)))));
  const F64 half = hn::Floor(hn::Mul(n, hn::Set(f64, 0.5)));
  const F64 value = hn::Mul(hn::Mul(near_one, power_of_two(half)), power_of_two(hn::Sub(n, half)));
  return hn::IfThenElse(is_finite, hn::IfThenZeroElse(is_zero, value),
                        hn::Add(wanted, hn::Set(f64, kInfinity)));
}

HWY_INLINE F64 weight_of(F64 score, F64 greatest) {
  return hn::IfThenZeroElse(hn::Eq(score, hn::Set(f64, -kInfinity)), exp(hn::Sub(score, greatest)));
}

template <class Other, class At>
int64_t in_lanes(const Other& /*step*/, const At& /*at*/, int64_t /*count*/) {
  return 0;
}

int64_t in_lanes(const Widen& step, const Offsets<2>& at, int64_t count) {
  if (step.codec.type() != ElementType::kFp32 || step.walk.inner_stride(1) != 1) return 0;
  return fill(step.values + at[0], count, [&](int64_t i) HWY_ATTR {
    float stored[kLanes];
    hwy::CopyBytes<sizeof stored>(step.file + (at[1] + i) * sizeof(float), stored);
    return hn::PromoteTo(f64, hn::LoadU(f32, stored));
  });
}

int64_t in_lanes(const Narrow& step, const Offsets<2>& at, int64_t count) {
  if (step.codec.type() != ElementType::kFp32 || step.walk.inner_stride(1) != 1) return 0;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const F64 value = hn::LoadU(f64, step.values + at[0] + i);
    // Targets differ in what they make of NaN and of numbers beyond the range.
    if (!hn::AllTrue(f64, hn::Le(hn::Abs(value), hn::Set(f64, std::numeric_limits<float>::max())))) break;
    float stored[kLanes];
    hn::StoreU(hn::DemoteTo(f32, value), f32, stored);
    hwy::CopyBytes<sizeof stored>(stored, step.file + (at[1] + i) * sizeof(float));
  }
  return i;
}

int64_t in_lanes(const Map& step, const Offsets<4>& at, int64_t count) {
  using enum graph::Pointwise::Mode;
  const Operand a(step.a, step.walk, at, 1);
  const Operand b(step.b, step.walk, at, 2);
  const Operand c(step.c, step.walk, at, 3);
  double* const out = step.out + at[0];
  switch (step.operation.mode) {
    case kIdentity:
      return fill(out, count, [&](int64_t i) HWY_ATTR { return a[i]; });
    case kAdd:
      return fill(out, count, [&](int64_t i) HWY_ATTR { return hn::Add(a[i], b[i]); });
    case kSub:
      return fill(out, count, [&](int64_t i) HWY_ATTR { return hn::Sub(a[i], b[i]); });
    case kMul:
      return fill(out, count, [&](int64_t i) HWY_ATTR { return hn::Mul(a[i], b[i]); });
    case kDiv:
      return fill(out, count, [&](int64_t i) HWY_ATTR { return hn::Div(a[i], b[i]); });
    case kBinarySelect:
      return fill(out, count, [&](int64_t i) HWY_ATTR {
        return hn::IfThenElse(hn::Eq(c[i], hn::Zero(f64)), b[i], a[i]);
      });
    default:
      return 0;
  }
}

/// A Scoring along a run in which the key's number rises.
template <class ScoringStep, class At>
HWY_INLINE auto scores_in_lanes(const ScoringStep& step, const At& at) {
  // Every key's number is exact as a double, and a bound that is not lies beyond them all.
  return [mask = Operand(step.scoring.mask, step.walk, at, 1), products = step.scores + at[0],
          scale = *step.scoring.scale, lowest = static_cast<double>(step.scoring.lowest),
          highest = static_cast<double>(step.scoring.highest), first = at[2]](int64_t i) HWY_ATTR {
    const F64 key = hn::Add(hn::Iota(f64, 0), hn::Set(f64, static_cast<double>(first + i)));
    return hn::IfThenElse(hn::And(hn::Ge(key, hn::Set(f64, lowest)), hn::Le(key, hn::Set(f64, highest))),
                          hn::Add(hn::Mul(hn::Set(f64, scale), hn::LoadU(f64, products + i)), mask[i]),
                          hn::Set(f64, -kInfinity));
  };
}

int64_t in_lanes(const Scores& step, const Offsets<3>& at, int64_t count) {
  return step.walk.inner_stride(2) == 1 ? fill(step.scores + at[0], count, scores_in_lanes(step, at)) : 0;
}

int64_t in_lanes(const Weights& step, const Offsets<2>& at, int64_t count) {
  const Operand greatest(step.greatest, step.walk, at, 1);
  double* const scores = step.scores + at[0];
  return fill(scores, count,
              [&](int64_t i) HWY_ATTR { return weight_of(hn::LoadU(f64, scores + i), greatest[i]); });
}

int64_t in_lanes(const ScoreGradients& step, const Offsets<6>& at, int64_t count) {
  if (step.walk.inner_stride(2) != 1) return 0;
  const auto score = scores_in_lanes(step, at);
  const Operand stats(step.stats, step.walk, at, 3);
  const Operand along_o(step.along_o, step.walk, at, 4);
  const Operand kept(step.kept, step.walk, at, 5);
  const F64 factor = hn::Set(f64, *step.factor);
  double* const scores = step.scores + at[0];
  double* const gradients = step.gradients + at[0];
  return fill(scores, count, [&](int64_t i) HWY_ATTR {
    const F64 statistic = stats[i];
    const F64 mask = kept[i];
    const F64 change = hn::Sub(hn::Mul(hn::LoadU(f64, gradients + i), mask), along_o[i]);
    const F64 weight = weight_of(score(i), statistic);
    const F64 probability =
        hn::Mul(hn::IfThenZeroElse(hn::Eq(hn::Abs(statistic), hn::Set(f64, kInfinity)), weight), factor);
    hn::StoreU(hn::Mul(change, probability), f64, gradients + i);
    return hn::Mul(probability, mask);
  });
}

/// Neighbouring chains go side by side, as far as the shortest of them reaches.
int64_t in_lanes(const Fold& step, const Offsets<3>& at, int64_t count) {
  if (step.walk.inner_stride(1) != 1 || (step.how != Combine::kSum && step.how != Combine::kGreatest))
    return 0;
  const int64_t apart = step.walk.inner_stride(2);
  const int64_t end = std::min((at[2] / Fold::kBlock + 1) * Fold::kBlock, step.length);
  return fill(step.results + at[0], count, [&](int64_t i) HWY_ATTR {
    F64 so_far = hn::Set(f64, identity_of(step.how));
    const double* terms = step.terms + at[1] + i;
    int64_t number = at[2] + i * apart;
    for (; number + (kLanes - 1) * apart < end; number += step.lanes, terms += step.stride) {
      const F64 term = hn::LoadU(f64, terms);
      so_far = step.how == Combine::kSum
                   ? hn::Add(so_far, term)
                   : hn::IfThenElse(hn::Or(hn::Gt(so_far, term), hn::IsNaN(so_far)), so_far, term);
    }
    if (number >= end) return so_far;
    double each[kLanes];
    hn::StoreU(so_far, f64, each);
    for (int64_t lane = 0; number + lane < end; ++lane)
      each[lane] = combined(step.how, each[lane], terms[lane]);
    return hn::LoadU(f64, each);
  });
}

template <class Independent>
void run(const Independent& shared, int64_t first, int64_t end) {
  const Independent step = shared;  // No store can alias this, so its members stay in registers.
  if (!is_along_memory(step.walk)) return step.walk.visit(first, end, step);
  while (first < end) {
    const int64_t count = std::min(end - first, step.walk.left_in_run(first));
    const int64_t done = in_lanes(step, step.walk.at(first), count);
    step.walk.visit(first + done, first + count, step);
    first += count;
  }
}

void run(const Product& /*product*/, int64_t /*first*/, int64_t /*end*/) {
  throw Error("a product has no points");
}

}  // namespace points

void run_points_on_target(const Step& step, int64_t first, int64_t end) {
  std::visit([&](const auto& one) { points::run(one, first, end); }, step);
}

}  // namespace twinproof::dnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::dnn {

HWY_EXPORT(run_points_on_target);

void run_points(const Step& step, int64_t first, int64_t end) {
  HWY_DYNAMIC_DISPATCH(run_points_on_target)(step, first, end);
}

}  // namespace twinproof::dnn
#endif
