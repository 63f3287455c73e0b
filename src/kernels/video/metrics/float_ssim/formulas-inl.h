// Per-sample arithmetic in the names of numeric/lanewise.h. Both filters run down the columns first.

/// The window along one axis. Its taps add up to 1.000002, and the excess is part of the metric.
TP_HOST_DEVICE Real window_mean(const Real* centre) {
  Real sum = 0.001028F * (centre[-5] + centre[5]);
  sum = fused(0.007599F, centre[-4] + centre[4], sum);
  sum = fused(0.036001F, centre[-3] + centre[3], sum);
  sum = fused(0.109361F, centre[-2] + centre[2], sum);
  sum = fused(0.213006F, centre[-1] + centre[1], sum);
  return fused(0.266012F, centre[0], sum);
}

/// The pyramid's filter along one axis: libvmaf's 9 × 9 table is the outer product of these taps, rounded.
TP_HOST_DEVICE Real low_pass(const Real* centre) {
  Real sum = 0.026727F * (centre[-4] + centre[4]);
  sum = fused(-0.016828F, centre[-3] + centre[3], sum);
  sum = fused(-0.078201F, centre[-2] + centre[2], sum);
  sum = fused(0.266846F, centre[-1] + centre[1], sum);
  return fused(0.602914F, centre[0], sum);
}

/// What the window is laid over; x is the reference.
enum Moment : uint8_t { kX, kY, kXx, kYy, kXy, kMoments };

TP_HOST_DEVICE Real moment_of(int moment, Real x, Real y) {
  if (moment == kX) return x;
  if (moment == kY) return y;
  return (moment == kYy ? y : x) * (moment == kXx ? x : y);
}

/// One pixel's terms, in fixed point, from its windowed moments. Equal planes give exactly 1 for each.
TP_HOST_DEVICE std::array<Integer, float_ssim::kTerms> terms_of(const Real (&mean)[kMoments]) {
  constexpr float kC1 = 0x1.a028f4p+2F;  // (0.01 · 255)² and (0.03 · 255)², as worked out in float
  constexpr float kC2 = 0x1.d42e12p+5F;
  constexpr float kC3 = kC2 / 2;
  constexpr float kOne = 1 << float_ssim::kFractionBits;

  const Real xx = mean[kX] * mean[kX];
  const Real yy = mean[kY] * mean[kY];
  const Real xy = mean[kX] * mean[kY];
  const Real variance_x = larger(mean[kXx] - xx, 0.0F);
  const Real variance_y = larger(mean[kYy] - yy, 0.0F);
  const Real deviations = root(variance_x * variance_y);
  const Real raw = mean[kXy] - xy;
  const Real covariance = choose(deviations == 0.0F, larger(raw, 0.0F), raw);

  const Real luminance = fused(2.0F, xy, kC1) / (xx + yy + kC1);
  const Real contrast = fused(2.0F, deviations, kC2) / (variance_x + variance_y + kC2);
  const Real structure = (covariance + kC3) / (deviations + kC3) * kOne;
  return {nearest(luminance * contrast * structure), nearest(luminance * kOne), nearest(contrast * kOne),
          nearest(structure)};
}
