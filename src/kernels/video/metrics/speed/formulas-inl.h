// The float arithmetic of stages 1 to 5, for one sample or a vector of them (numeric/lanewise.h).

/// Stage 1, which is exact.
TP_HOST_DEVICE Real level(Integer minuend, Integer subtrahend, Real scale) {
  return to_real(minuend - subtrahend) * scale;
}

/// One step of a filter, rounded twice.
TP_HOST_DEVICE Real add_tap(Real sum, Real tap, Real sample) { return sum + tap * sample; }

/// One sample of stage 2. Its taps are added in raster order.
struct Resampled {
  Real sum = 0.0F;
  Real weights = 0.0F;

  TP_HOST_DEVICE void add(Real across, Real down, Real sample) {
    sum = add_tap(sum, across * down, sample);
    weights = weights + across * down;
  }

  TP_HOST_DEVICE Real value(Resize method) const { return method == Resize::kLanczos ? sum / weights : sum; }
};

/// The detail in 2^−20. Only an extrapolating resize can bring it near the limit, the last float below 2^31.
TP_HOST_DEVICE Integer quantised(Real detail) {
  constexpr float kLimit = 0x1.fffffep30F;
  return nearest(larger(smaller(detail * Real(0x1p20F), Real(kLimit)), Real(-kLimit)));
}
