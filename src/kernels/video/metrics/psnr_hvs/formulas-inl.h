// The arithmetic of one block, in the names of numeric/lanewise.h. Floats are added along each row of
// coefficients, and the rows' totals from the top down.

using Line = std::array<Integer, kBlock>;

/// v / 2, toward zero.
TP_HOST_DEVICE Integer half(Integer v) { return (v - (v >> 31)) >> 1; }

TP_HOST_DEVICE Integer times(Integer v, Multiplier m) {
  return (v * m.numerator + (1 << (m.shift - 1))) >> m.shift;
}

/// Three shears, which turn (p, q) one way or the other.
template <int kSign>
TP_HOST_DEVICE void rotate(Integer p, Integer q, Multiplier outer, Multiplier inner, Integer& first,
                           Integer& second) {
  const Integer sheared = kSign > 0 ? p + times(q, outer) : p - times(q, outer);
  second = kSign > 0 ? q - times(sheared, inner) : q + times(sheared, inner);
  first = kSign > 0 ? sheared + times(second, outer) : sheared - times(second, outer);
}

/// The orthonormal DCT-II by integer lifting, as in Daala. Its roundings are part of the metric.
TP_HOST_DEVICE Line transform(const Line& z) {
  const Integer a = z[0] - z[7];
  const Integer c = z[1] + z[6];
  const Integer d = z[2] - z[5];
  const Integer e = z[3] + z[4];
  const Integer folded_c = z[6] - half(c);

  const Integer f = z[0] - half(a) + half(e);
  const Integer g = half(c) - (z[2] - half(d));

  const Integer i = d + times(folded_c, {19195, 15});
  const Integer j = folded_c + times(i, {11585, 14});
  const Integer k = i - times(j, {7489, 13});
  const Integer u = half(j) - (half(e) - z[4]);
  const Integer v = half(a) - k;

  Line out;
  rotate<-1>(f, g - c, {13573, 15}, {11585, 14}, out[0], out[4]);
  rotate<-1>(f - e, g, {21895, 15}, {15137, 14}, out[6], out[2]);
  rotate<+1>(u, a - v, {3227, 15}, {6393, 15}, out[7], out[1]);
  rotate<+1>(j - u, v, {2485, 13}, {18205, 15}, out[5], out[3]);
  return out;
}

/// Of the 16 samples in a quarter of a block; each sum starts from zero.
struct Quadrant {
  Integer sum;
  Integer squares;
};

/// Top left, bottom left, top right, bottom right.
using Quadrants = std::array<Quadrant, 4>;

TP_HOST_DEVICE void add_column(Quadrants& quadrants, int x, const Line& column) {
  for (int y = 0; y < kBlock; ++y) {
    Quadrant& quadrant = quadrants[x / 4 * 2 + y / 4];
    quadrant.sum = quadrant.sum + column[y];
    quadrant.squares = quadrant.squares + column[y] * column[y];
  }
}

/// 16 Σx² − (Σx)², exactly. Measuring x from the middle of the deepest range keeps both terms within 2^30.
TP_HOST_DEVICE Integer spread(const Quadrant& quadrant) {
  constexpr int kMiddle = 1 << (kDeepest - 1);
  const Integer sum = quadrant.sum - 16 * kMiddle;
  const Integer squares = quadrant.squares - quadrant.sum * (2 * kMiddle) + 16 * kMiddle * kMiddle;
  return squares * 16 - sum * sum;
}

/// The quadrants' sample variances, added, over the block's; 0 for a flat block. The block's spread is taken
/// as the part within its quadrants plus the part between them, so nothing cancels and 32 bits are enough.
TP_HOST_DEVICE Real texture_share(const Quadrants& quadrants) {
  Real within = 0.0F;
  Real between = 0.0F;
  for (int i = 0; i < 4; ++i) {
    within = within + to_real(spread(quadrants[i]));
    for (int k = 0; k < i; ++k) {
      const Real step = to_real(quadrants[i].sum - quadrants[k].sum);
      between = between + step * step;
    }
  }
  return 63.0F * within / (15.0F * larger(4.0F * within + between, Real(1.0F)));
}

TP_HOST_DEVICE Real row_energy(const Line& coefficients, const WeightRow& weights) {
  Real energy = 0.0F;
  for (int x = 0; x < kBlock; ++x) {
    const Real coefficient = to_real(coefficients[x]);
    energy = energy + coefficient * coefficient * weights.masking[x];
  }
  return energy;
}

TP_HOST_DEVICE Real mask_strength(Real energy, const Quadrants& quadrants) {
  return root(energy * texture_share(quadrants)) * (1.0F / 32);
}

TP_HOST_DEVICE Real row_error(const Line& reference, const Line& distorted, Real mask,
                              const WeightRow& weights) {
  Real error = 0.0F;
  for (int x = 0; x < kBlock; ++x) {
    const Real difference = absolute(to_real(reference[x] - distorted[x]));
    const Real seen = larger(difference - mask * weights.threshold[x], Real(0.0F)) * weights.sensitivity[x];
    error = error + seen * seen;
  }
  return error;
}

/// `error` is in squared 8-bit levels.
TP_HOST_DEVICE std::array<Integer, kLimbs> limbs_of(Real error) {
  const Integer whole_part = truncated(error);
  return {whole_part, nearest((error - to_real(whole_part)) * float{1 << kFractionBits})};
}
