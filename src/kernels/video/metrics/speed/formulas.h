// Float is `double` or gpu::Float64.
//
// Ranges: the detail is below 2^13 (2^11 when quantised), so the covariance K has a trace below 2^27. Unless
// it is singular its eigenvalues are above 2^−22 after all rounding, so a block's scale s is below 2^48.
#pragma once

#include "kernels/video/metrics/speed/speed.h"
#include "numeric/elementary.h"
#include "numeric/lanewise.h"

namespace twinproof::video::speed {

using namespace numeric::lanewise;

#include "kernels/video/metrics/speed/formulas-inl.h"

constexpr double kLog2TwoPiE = 4.094191170361282;  // Λ
constexpr double kLeastEigenvalue = 1e-6;

/// A sum of products of two int32_t, as high · 2^32 + low. `high` is in two's complement.
struct Moment {
  uint64_t high;
  uint64_t low;

  static TP_HOST_DEVICE Moment of(int32_t a, int32_t b) {
    const int64_t product = int64_t{a} * b;
    return {static_cast<uint64_t>(product >> 32), static_cast<uint32_t>(product)};
  }

  TP_HOST_DEVICE void operator+=(Moment other) { *this = {high + other.high, low + other.low}; }
  TP_HOST_DEVICE void operator-=(Moment other) { *this = {high - other.high, low - other.low}; }
  TP_HOST_DEVICE Sum limb_total() const { return high + low; }
};

static_assert(numeric::ceil_log2(kMostShrunk) + 32 < 63);

/// The place after the last holds 1 in every window, which makes the plain sums moments too.
constexpr int kUnitPlace = kPlaces;

/// Element [j][k] is the sum over all windows of their quantised places j and k multiplied; 0 for k < j.
using Moments = std::array<std::array<Moment, kPlaces + 1>, kPlaces>;

template <class Float>
using Matrix = std::array<std::array<Float, kPlaces>, kPlaces>;

template <class Float>
TP_HOST_DEVICE Float covariance(const Moments& moments, int j, int k, int windows) {
  const Float per_window = Float{1} / static_cast<Float>(windows);
  const auto mean = [&](Moment sum) {
    const auto high = static_cast<Float>(static_cast<int64_t>(sum.high));
    return (high * Float{0x1p32F} + static_cast<Float>(static_cast<int64_t>(sum.low))) * per_window;
  };
  const Float products = mean(j < k ? moments[j][k] : moments[k][j]);
  return (products - mean(moments[j][kUnitPlace]) * mean(moments[k][kUnitPlace])) * Float{0x1p-40F};
}

/// The covariance of so few windows cannot have full rank.
TP_HOST_DEVICE bool too_few(int windows) { return windows <= kPlaces; }

/// The Householder reflection I − weight · v·vᵀ that turns a vector x into a multiple of its first axis. v is
/// x, but for its `first` element.
template <class Float>
struct Reflection {
  Float first;
  Float weight;

  /// Anything shorter is left alone, which keeps underflow, where gpu::Float64 may differ, out of the result.
  static TP_HOST_DEVICE bool is_needed(Float squared_length) {
    constexpr Float kNegligible{0x1p-200};
    return kNegligible < squared_length;
  }

  static TP_HOST_DEVICE Reflection of(Float x_first, Float squared_length) {
    using std::sqrt;
    const Float length = sqrt(squared_length);
    const Float shift = x_first < Float{0} ? Float{0} - length : length;
    return {x_first + shift, Float{1} / (squared_length + x_first * shift)};
  }
};

/// A matrix with the eigenvalues of K.
template <class Float>
struct Tridiagonal {
  std::array<Float, kPlaces> diagonal;
  std::array<Float, kPlaces> squared_above;  // the first is 0
};

/// What stage 6 needs of one plane.
template <class Float>
struct Model {
  /// K = Uᵀ·D⁻¹·U for an upper triangle U with the diagonal D: Cholesky's factors without their square roots.
  /// This has U above its diagonal, and D⁻¹ on it.
  Matrix<Float> factors;
  Tridiagonal<Float> spectrum;
};

struct Block {
  float scale;    // s
  float entropy;  // E
};

/// Stage 6 from yᵀK⁻¹y. The entropy is log2 det(s·K + σ·I) + 25Λ, and the determinant a product of pivots.
template <class Float>
TP_HOST_DEVICE Block block_of(Float quadratic_form, const Tridiagonal<Float>& spectrum, float noise) {
  constexpr Float kConstantPart{kPlaces * kLog2TwoPiE};
  constexpr int kPivotsAtOnce = 13;  // each is below 2^76, so this many cannot overflow
  const Float s = quadratic_form / Float{kPlaces};
  const auto sigma = static_cast<Float>(noise);
  Float entropy = kConstantPart;
  Float pivot{1};
  Float product{1};
  for (int k = 0; k < kPlaces; ++k) {
    pivot = s * spectrum.diagonal[k] + sigma - s * s * spectrum.squared_above[k] / pivot;
    if (pivot < sigma) pivot = sigma;  // only rounding can take it lower
    product = product * pivot;
    if (k == kPivotsAtOnce - 1 || k == kPlaces - 1) {
      entropy = entropy + numeric::series_log2(product);
      product = Float{1};
    }
  }
  return {static_cast<float>(s), static_cast<float>(entropy)};
}

/// Stage 7's t, as its whole part and the rest in 2^−32.
///
/// Some weights round 1 + s to float and some do not, so in modes 4 to 6 identical planes score a little
/// above 0. The VMAF v1 models rely on that: they replace a score of exactly 0.
template <class Float>
TP_HOST_DEVICE std::array<uint64_t, 2> term_of(Block reference, Block distorted, const Weighting& weighting) {
  if (reference.entropy < weighting.entropy_floor && distorted.entropy < weighting.entropy_floor) return {};
  const auto wide = [](float x) { return static_cast<Float>(x); };
  const Float r = wide(1 + reference.scale);
  const Float d = wide(1 + distorted.scale);
  const Float half = Float{1} + wide(reference.scale + distorted.scale) * Float{0.5F};
  const auto mix = [&](float share) {
    return Float{1} + (wide(share) * wide(reference.scale) + wide(1 - share) * wide(distorted.scale));
  };
  const auto difference = [&](Float for_reference, Float for_distorted) {
    return static_cast<float>(wide(reference.entropy) * numeric::series_log2(for_reference)) -
           static_cast<float>(wide(distorted.entropy) * numeric::series_log2(for_distorted));
  };
  const int mode = weighting.mode;
  const Float first = mode == 2 ? d : mode == 3 ? half : r;
  const Float second = mode == 1 ? r : mode <= 2 ? d : mode <= 4 ? half : mix(mode == 5 ? 0.75F : 0.25F);
  const float t = absolute(difference(first, second));
  const int32_t whole = truncated(t);
  return {static_cast<uint64_t>(whole),
          static_cast<uint32_t>(__builtin_rintf((t - to_real(whole)) * 0x1p32F))};
}

}  // namespace twinproof::video::speed
