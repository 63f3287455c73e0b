// float_adm's arithmetic for one position. No include guard: see numeric/lanewise.h.

// Daubechies 2. Output i reads inputs 2i − 1 to 2i + 2.
constexpr float kTap0 = 0.482962913144690F;
constexpr float kTap1 = 0.836516303737469F;
constexpr float kTap2 = 0.224143868041857F;
constexpr float kTap3 = -0.129409522550921F;

using Window = std::array<Real, 4>;

TP_HOST_DEVICE Real low_pass(const Window& x) {
  return kTap0 * x[0] + kTap1 * x[1] + kTap2 * x[2] + kTap3 * x[3];
}
TP_HOST_DEVICE Real high_pass(const Window& x) {
  return kTap3 * x[0] - kTap2 * x[1] + kTap1 * x[2] - kTap0 * x[3];
}

/// H, V and D at one position.
using Details = std::array<Real, adm::kBands>;

/// The horizontal pass, over the two results of the vertical one.
TP_HOST_DEVICE Details details(const Window& low, const Window& high) {
  return {low_pass(high), high_pass(low), high_pass(high)};
}

/// Whether the (H, V) vectors of the reference o and the distorted picture t are within one degree.
TP_HOST_DEVICE Truth aligned(const Details& o, const Details& t) {
  const Real dot = o[0] * t[0] + o[1] * t[1];
  return both(dot >= Real(0.0F), dot * dot >= adm::kCosSquaredOneDegree * (o[0] * o[0] + o[1] * o[1]) *
                                                  (t[0] * t[0] + t[1] * t[1]));
}

/// The weighted magnitude of each adm::Part in one band.
using Parts = std::array<Real, 3>;

TP_HOST_DEVICE Parts split(Real o, Real t, Truth is_aligned, Real weight, Real gain_limit) {
  const Real plain = smaller(larger(t / (o + 1e-30F), Real(0.0F)), Real(1.0F)) * o;
  const Real gained = smaller(absolute(plain) * gain_limit, absolute(t));
  const Real restored = choose(is_aligned, with_bits(bits_of(gained) | (bits_of(t) & INT32_MIN)), plain);
  return {absolute(weight * restored), absolute(weight * (t - restored)), absolute(weight * o)};
}

/// One band's part of a threshold. `share(dx, dy)` is that of a neighbour.
template <class Share>
TP_HOST_DEVICE Real band_threshold(Real centre, Share share) {
  return share(-1, -1) + share(0, -1) + share(1, -1) + share(-1, 0) + centre + share(1, 0) + share(-1, 1) +
         share(0, 1) + share(1, 1);
}

TP_HOST_DEVICE Real excess(Real signal, Real threshold) { return larger(signal - threshold, Real(0.0F)); }

TP_HOST_DEVICE Real cube(Real z) { return z * z * z; }

/// z^p for 0 ≤ z < 2^100 and 1 ≤ p ≤ 20. The relative error is about p · 2^-23, and the score's root divides
/// it by p.
TP_HOST_DEVICE Real power(Real z, Real p) {
  // z = 2^exponent · m with m in [√½, √2); scaling it first takes care of subnormals.
  const Integer bits = bits_of(z * 0x1p24F);
  const Integer scaled_exponent = (bits - 0x3F3504F3) >> 23;
  const Real m = with_bits(bits - scaled_exponent * (1 << 23));
  const Real exponent = to_real(scaled_exponent - 24);
  // log2 m = 2 · atanh(s) / ln 2
  const Real s = (m - 1.0F) / (m + 1.0F);
  const Real square = s * s;
  constexpr float kFirst = 2 * std::numbers::log2e_v<float>;
  const Real logarithm =
      s * (kFirst +
           square * (kFirst / 3 + square * (kFirst / 5 + square * (kFirst / 7 + square * (kFirst / 9)))));
  // p · log2 z = whole + f. Each half of p has 12 bits, so its product with the exponent is exact.
  const Real p_head = with_bits(bits_of(p) & ~0xFFF);
  const Real head = p_head * exponent;
  const Real tail = (p - p_head) * exponent + p * logarithm;
  const Integer whole = nearest(head + tail);
  const Real f = (head - to_real(whole)) + tail;
  // 2^f by its series, then 2^whole in two factors, which lets the result be subnormal or infinite.
  Real series = 1.52527338e-5F * f + 1.54035304e-4F;
  series = series * f + 1.33335581e-3F;
  series = series * f + 9.61812911e-3F;
  series = series * f + 5.55041087e-2F;
  series = series * f + 0.240226507F;
  series = series * f + std::numbers::ln2_v<float>;
  series = series * f + 1.0F;
  const Integer limited = smaller(larger(whole, Integer(-250)), Integer(250));
  const Integer half = limited >> 1;
  const Real result = series * with_bits((half + 127) << 23) * with_bits((limited - half + 127) << 23);
  return choose(z > Real(0.0F), result, Real(0.0F));
}

/// A term as mantissa · 2^shift, in the unit of exact_sum.h.
struct Term {
  Integer mantissa;
  Integer shift;
};

TP_HOST_DEVICE Term term_of(Real z, bool is_cube, Real norm) {
  const Integer bits = bits_of(is_cube ? cube(z) : power(z, norm));
  const Integer shift = larger((bits >> 23) - 1, Integer(0));
  return {bits - (shift << 23), shift};
}
