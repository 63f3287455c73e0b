// float_motion's arithmetic for one sample. No include guard: see numeric/lanewise.h.

TP_HOST_DEVICE Real blur(const std::array<Real, 3>& taps, Real a, Real b, Real c, Real d, Real e) {
  return taps[2] * a + taps[1] * b + taps[0] * c + taps[1] * d + taps[2] * e;
}

/// A sample j of a halved axis lies between `first`, which is 2j − 1 or 2j, and the next index.
struct Between {
  Integer first;
  Real fraction;
};

TP_HOST_DEVICE Between half_position(Integer j, Real step) {
  const Real position = fused(to_real(j) + 0.5F, step, -0.5F);
  const Integer first = truncated(position);
  return {first, position - to_real(first)};
}

TP_HOST_DEVICE Real interpolate(Real across, Real down, Real top_left, Real top_right, Real bottom_left,
                                Real bottom_right) {
  const Real left = 1.0F - across;
  const Real top = 1.0F - down;
  return top * left * top_left + top * across * top_right + down * left * bottom_left +
         down * across * bottom_right;
}
