// float_vif's arithmetic for one pixel. No include guard: see numeric/lanewise.h.
#include "kernels/video/core/limbs-inl.h"

/// Filtered values around one pixel, x being the reference and y the distorted picture.
struct Moments {
  Real x, y, xx, yy, xy;
};

/// The distorted picture as the reference times a gain, plus a residual. All are variances.
struct Fit {
  Real reference;
  Real distorted;
  Real signal;  // 0 where nothing of the reference survives
  Real residual;
};

TP_HOST_DEVICE Fit fit(const Moments& m, const float_vif::Channel& channel) {
  const Real epsilon = 1e-10F;
  const Real zero = 0.0F;
  const Real reference = larger(m.xx - m.x * m.x, zero);
  const Real distorted = larger(m.yy - m.y * m.y, zero);
  const Real shared = m.xy - m.x * m.y;
  const Real gain = shared / (reference + epsilon);
  const Real limited = smaller(gain, Real(channel.gain_limit));
  return {reference, distorted,
          choose(either(shared < zero, distorted < epsilon), zero, limited * limited * reference),
          larger(distorted - gain * shared, epsilon)};
}

/// What rounding took from `sum`, the sum of a ≥ 0 and b ≥ 0. It is exact.
TP_HOST_DEVICE Real rounding_error(Real sum, Real a, Real b) { return smaller(a, b) - (sum - larger(a, b)); }

/// 1 + signal / (residual + noise), rounded once. libvmaf evaluates it in binary64, which some GPUs lack.
/// Here each step carries its error in a second float, and the result can differ (by one unit) only if it
/// lies within about 2^-21 units of halfway between two floats.
TP_HOST_DEVICE Real one_plus_ratio(Real signal, Real residual, const float_vif::Channel& channel) {
  const Real one = 1.0F;
  const Real divisor = residual + channel.noise;
  const Real divisor_rest = rounding_error(divisor, residual, channel.noise) + channel.noise_rest;
  const Real reciprocal = one / divisor;
  const Real ratio = signal * reciprocal;
  const Real ratio_rest = (fused(-ratio, divisor, signal) - ratio * divisor_rest) * reciprocal;
  const Real sum = one + ratio;
  return sum + (rounding_error(sum, ratio, one) + ratio_rest);
}

/// The numerator's term is log2(kept) + flat, and the denominator's log2(reference).
struct Information {
  Real kept;
  Real flat;
  Real reference;
};

TP_HOST_DEVICE Information information(const Fit& variances, const float_vif::Channel& channel) {
  const Truth is_flat = variances.reference - channel.noise < channel.noise_rest;
  return {choose(is_flat, Real(1.0F), one_plus_ratio(variances.signal, variances.residual, channel)),
          choose(is_flat, 1.0F - variances.distorted * channel.flat_penalty, Real(0.0F)),
          choose(is_flat, Real(2.0F), one_plus_ratio(variances.reference, 0.0F, channel))};
}

/// libvmaf's log2, for x ≥ 1; it is exact for powers of two. One polynomial is a chain of 15 operations, so
/// several go side by side.
template <size_t kCount>
TP_HOST_DEVICE std::array<Real, kCount> polynomial_log2(const std::array<Real, kCount>& x) {
  std::array<Real, kCount> fraction;
  std::array<Real, kCount> sum;
  for (size_t i = 0; i < kCount; ++i) {
    fraction[i] = with_bits((bits_of(x[i]) & 0x007FFFFF) | 0x3F800000) - 1.0F;
    sum[i] = -0.012671635276421F * fraction[i];
  }
  // NOLINTBEGIN(modernize-use-std-numbers): the last is fitted, and only near log2(e)
  constexpr float kCoefficients[] = {0.064841182402670F,  -0.157048836463065F, 0.257167726303123F,
                                     -0.353800560300520F, 0.480131410397451F,  -0.721314327952201F,
                                     1.442694803896991F};
  // NOLINTEND(modernize-use-std-numbers)
  for (const float coefficient : kCoefficients) {
    for (size_t i = 0; i < kCount; ++i) sum[i] = (sum[i] + coefficient) * fraction[i];
  }
  for (size_t i = 0; i < kCount; ++i) sum[i] = sum[i] + to_real((bits_of(x[i]) >> 23) - 127);
  return sum;
}

/// In the order of SumIndex. A logarithm is below 128. No resampled level passes 128 · 3.75² and the penalty
/// is at most 25/65025, so a flat term is above −1250: both suit `to_limbs`.
TP_HOST_DEVICE std::array<Integer, float_vif::kSumsPerScale> terms(Real log_kept, Real flat,
                                                                   Real log_reference) {
  const Limbs kept = to_limbs<float_vif::kFractionBits>(log_kept + flat);
  const Limbs reference = to_limbs<float_vif::kFractionBits>(log_reference);
  return {kept.high, kept.low, reference.high, reference.low};
}
