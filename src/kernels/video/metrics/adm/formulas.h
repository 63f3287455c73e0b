// ADM's arithmetic for one position. Scale 0 has 16-bit coefficients and its own shifts; the others have 32.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/video/metrics/adm/adm.h"
#include "numeric/integer.h"

namespace twinproof::video::adm {

using numeric::magnitude;
using numeric::round_shift;

/// Holds a product of a coefficient with a 16-bit number.
template <int kScale>
using Wide = std::conditional_t<kScale == 0, int32_t, int64_t>;

/// H, V and D at one position.
using Details = std::array<int32_t, kBands>;

enum Filter : uint8_t { kLow, kHigh };

/// Daubechies 2, times 2^15. Output i reads inputs 2i − 1 to 2i + 2.
TP_HOST_DEVICE constexpr int32_t tap(int filter, int k) {
  constexpr int32_t kTaps[2][4] = {{15826, 27411, 7345, -4240}, {-4240, -7345, 27411, -15826}};
  return kTaps[filter][k];
}

/// For scale 0 this holds for samples scaled to 16 bits.
TP_HOST_DEVICE constexpr int vertical_shift(int scale) { return scale == 1 ? 0 : 16; }
TP_HOST_DEVICE constexpr int horizontal_shift(int scale) { return scale % 2 == 0 ? 16 : 15; }

template <class Accumulator>
TP_HOST_DEVICE int32_t transform(int filter, int shift, Accumulator a, Accumulator b, Accumulator c,
                                 Accumulator d) {
  return static_cast<int32_t>(
      round_shift(tap(filter, 0) * a + tap(filter, 1) * b + tap(filter, 2) * c + tap(filter, 3) * d, shift));
}

/// Whether the (H, V) vectors of the reference o and the distorted picture t are within one degree. `Real` is
/// binary64.
template <class Real>
TP_HOST_DEVICE bool aligned(const Details& o, const Details& t) {
  const auto dot = [](const Details& a, const Details& b) {
    return static_cast<Real>(static_cast<float>(int64_t{a[0]} * b[0] + int64_t{a[1]} * b[1]));
  };
  constexpr Real kCosSquared{double{kCosSquaredOneDegree}};
  const Real p = dot(o, t);
  return !(p < Real{}) && !(p * p < kCosSquared * dot(o, o) * dot(t, t));
}

/// The twins test alignment in float. Its 25 or so roundings cannot change the answer unless the two sides
/// are closer than this share of the larger; there they ask `aligned`.
constexpr float kAlignmentDoubt = 0x1p-18F;

/// The reference's coefficient o, scaled by t / o clamped to [0, 1].
template <int kScale>
TP_HOST_DEVICE int32_t scaled_to_distorted(int32_t o, int32_t t) {
  const int32_t along = o < 0 ? -t : t;
  if (o == 0 || along <= 0) return 0;
  const auto size = static_cast<uint32_t>(magnitude(o));
  const int excess = kScale == 0 ? 0 : std::max(numeric::bit_count(size) - 15, 0);
  const uint32_t reciprocal = (1U << 30) / round_shift(size, excess);
  const uint64_t ratio = round_shift(uint64_t{reciprocal} * static_cast<uint32_t>(along), 15 + excess);
  return static_cast<int32_t>(
      round_shift(static_cast<Wide<kScale>>(std::min<uint64_t>(ratio, 32768)) * o, 15));
}

/// An aligned position is credited with more of t, up to the gain limit.
template <class Real>
TP_HOST_DEVICE int32_t with_gain(int32_t restored, int32_t t, Real gain_limit) {
  const Real gained = static_cast<Real>(magnitude(restored)) * gain_limit;
  const int32_t size = gained < static_cast<Real>(magnitude(t)) ? static_cast<int32_t>(gained) : magnitude(t);
  return t < 0 ? -size : size;
}

/// `with_gain` for a whole limit, which every model has.
template <int kScale>
TP_HOST_DEVICE int32_t with_whole_gain(int32_t restored, int32_t t, int32_t gain_limit) {
  const auto size = static_cast<int32_t>(
      std::min<Wide<kScale>>(Wide<kScale>{magnitude(restored)} * gain_limit, magnitude(t)));
  return t < 0 ? -size : size;
}

// Shares of a masker, 1/30 for a neighbour and 1/15 for the centre: in 2^-12 at scale 0, later in 2^-32.
constexpr int32_t kFirstNeighbourShare = 4369;
constexpr int32_t kFirstCentreShare = 8738;
constexpr int32_t kNeighbourShare = 143165577;
constexpr int32_t kCentreShare = 286331153;

/// One coefficient under its band's weight: as a signal, and as what it adds to the other part's threshold.
struct Weighted {
  int32_t signal;
  int32_t neighbour_share;
  int32_t centre_share;
};

/// The 65535 and each "− 1" are slips of libvmaf that published scores include.
template <int kScale>
TP_HOST_DEVICE Weighted weigh(int32_t x, int32_t weight, int band) {
  if constexpr (kScale == 0) {
    const int32_t product = weight * x;
    const int32_t masker = magnitude(band == kDiagonal ? (product + 65535) >> 17 : round_shift(product, 15));
    return {magnitude(product), round_shift(kFirstNeighbourShare * masker, 12),
            round_shift(kFirstCentreShare * masker, 12)};
  } else {
    const int32_t masker = magnitude(static_cast<int32_t>(round_shift(int64_t{weight} * x, 28)));
    return {masker, static_cast<int32_t>(round_shift(int64_t{kNeighbourShare} * masker, 32)) - 1,
            static_cast<int32_t>(round_shift(int64_t{kCentreShare} * masker, 32)) - 1};
  }
}

/// The index `step` (−1, 0 or 1) away from i on an axis of `length`, by the border rule.
TP_HOST_DEVICE constexpr int neighbour(int i, int step, int length) {
  if (step < 0) return i == 0 ? 1 : i - 1;
  return step > 0 && i + 1 < length ? i + 1 : i;
}

/// A scale-0 signal has more fraction bits than its threshold.
TP_HOST_DEVICE constexpr int threshold_shift(int scale, int band) {
  return scale > 0 ? 0 : band == kDiagonal ? 12 : 10;
}
TP_HOST_DEVICE constexpr int square_shift(int scale, int band) {
  return scale == 0 && band != kDiagonal ? 29 : 30;
}
TP_HOST_DEVICE constexpr int reference_square_shift(int scale) { return scale == 2 ? 30 : 31; }

/// The cube of what a signal has above its threshold.
template <int kScale>
TP_HOST_DEVICE uint64_t masked_term(int32_t signal, int32_t threshold, int band, int term_shift) {
  const auto excess = static_cast<uint32_t>(
      std::max<int64_t>(signal - threshold * (int64_t{1} << threshold_shift(kScale, band)), 0));
  const auto square =
      static_cast<uint32_t>(round_shift(uint64_t{excess} * excess, square_shift(kScale, band)));
  return round_shift(uint64_t{square} * excess, term_shift);
}

/// The cube of the reference's own coefficient. The "+ 1" is another slip that is kept.
template <int kScale>
TP_HOST_DEVICE uint64_t reference_term(int32_t o, int term_shift) {
  const auto size = static_cast<uint32_t>(magnitude(o));
  if constexpr (kScale == 0) {
    return uint64_t{size * size} * size;
  } else {
    const uint32_t square =
        static_cast<uint32_t>(uint64_t{size} * size >> reference_square_shift(kScale)) + 1;
    return round_shift(uint64_t{square} * size, term_shift);
  }
}

}  // namespace twinproof::video::adm
