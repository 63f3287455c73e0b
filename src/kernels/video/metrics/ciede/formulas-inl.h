// Per-pixel arithmetic in the names of numeric/lanewise.h, in stages from codes to a colour difference. Hues
// are directions in the (a, b) plane and never angles, so no trigonometric function is needed. Polynomials
// are minimax fits, about as close as a float's rounding.

/// Coefficients from the constant term up.
template <class... Higher>
TP_HOST_DEVICE Real polynomial(Real x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return fused(polynomial(x, higher...), x, constant);
  }
}

/// t^(−1/kDegree) within 4 %, since a float's bits are nearly its logarithm. `bias` centres the error.
template <int kDegree>
TP_HOST_DEVICE Real guess_inverse_root(Real t, int32_t bias) {
  return with_bits(Integer(bias) - (bits_of(t) >> 16) * Integer(65536 / kDegree));
}

/// For t in [0.08, 2.4]. With any r, t^2.4 = (t · r)³ · (1 − e)^(−3/5), where e = 1 − t · r⁵.
TP_HOST_DEVICE Real power_2_4(Real t) {
  const Real r = guess_inverse_root<5>(t, 0x4C2B0000);
  const Real r2 = r * r;
  const Real tr = t * r;
  const Real e = fused(-tr, r2 * r2, 1.0F);
  return tr * tr * tr *
         polynomial(e, 1.0F, 0.600000498F, 0.480002287F, 0.415837089F, 0.374008845F, 0.357713534F,
                    0.341604618F);
}

/// For t in [0.008, 8]. With any r, t^(1/3) = t · r² · (1 − e)^(−2/3), where e = 1 − t · r³.
TP_HOST_DEVICE Real cube_root(Real t) {
  const Real r = guess_inverse_root<3>(t, 0x54A20000);
  const Real rough = t * r * r;
  const Real e = fused(-rough, r, 1.0F);
  return fused(rough * e, polynomial(e, 0.666666441F, 0.555528982F, 0.493921516F, 0.459185168F, 0.417658561F),
               rough);
}

struct Rgb {
  Real red;
  Real green;
  Real blue;
};

/// Nothing is clamped.
TP_HOST_DEVICE Rgb rgb_of(Integer luma, Integer cb, Integer cr, const ciede::Decoding& decoding) {
  const Real y = fused(to_real(luma), decoding.unit, -decoding.black) * decoding.luma_gain;
  const Real u = fused(to_real(cb), decoding.unit, -128.0F);
  const Real v = fused(to_real(cr), decoding.unit, -128.0F);
  const auto& gains = decoding.chroma_gains;
  return {fused(gains[0][1], v, fused(gains[0][0], u, y)), fused(gains[1][1], v, fused(gains[1][0], u, y)),
          fused(gains[2][1], v, fused(gains[2][0], u, y))};
}

/// sRGB's curve, but for libvmaf's knee.
TP_HOST_DEVICE Real linear_light(Real t) {
  constexpr float kKnee = 10.0F / 255;
  const Real curved = power_2_4(fused(larger(t, kKnee), 1 / 1.055F, 0.055F / 1.055F));
  return choose(t > kKnee, curved, t * (1 / 12.92F));
}

struct Lab {
  Real lightness;
  Real a;
  Real b;
};

/// CIELAB's compression of one tristimulus value. Over its white point, the weights of a row of the matrix
/// add up to 1; taking green's as the rest leaves every grey without chroma.
TP_HOST_DEVICE Real compressed(const Rgb& light, float red_weight, float blue_weight) {
  constexpr float kKnee = 216.0F / 24389;
  const Real t =
      light.green + fused(red_weight, light.red - light.green, blue_weight * (light.blue - light.green));
  return choose(t > kKnee, cube_root(larger(t, kKnee)), fused(t, 24389.0F / (27 * 116), 16.0F / 116));
}

TP_HOST_DEVICE Lab lab_of(const Rgb& light) {
  const Real x = compressed(light, 0.4124564390896921 / 0.95047, 0.18043748326639894 / 0.95047);
  const Real y = compressed(light, 0.21267285140562248, 0.07217499330655958);
  const Real z = compressed(light, 0.019333895582329317 / 1.08883, 0.9503040785363677 / 1.08883);
  return {fused(116.0F, y, -16.0F), 500.0F * (x - y), 200.0F * (y - z)};
}

TP_HOST_DEVICE Real length(Real a, Real b) { return root(fused(a, a, b * b)); }

/// √(c⁷ / (c⁷ + 25⁷)). The floor, where it is 10^−12, keeps subnormal numbers away.
TP_HOST_DEVICE Real vividness(Real chroma) {
  const Real c = larger(chroma, 0.01F);
  const Real c3 = c * c * c;
  const Real c7 = c3 * c3 * c;
  return root(c7 / (c7 + 6103515625.0F));
}

/// The reference's colour and the distorted one, with a stretched as CIEDE2000 does near grey.
struct Pair {
  Lab first;
  Lab second;
  Real first_chroma;
  Real second_chroma;
};

TP_HOST_DEVICE Pair pair_of(const Lab& first, const Lab& second) {
  const Real mean_chroma = 0.5F * (length(first.a, first.b) + length(second.a, second.b));
  const Real stretch = fused(-0.5F, vividness(mean_chroma), 1.5F);
  const Real a1 = first.a * stretch;
  const Real a2 = second.a * stretch;
  return {{first.lightness, a1, first.b},
          {second.lightness, a2, second.b},
          length(a1, first.b),
          length(a2, second.b)};
}

/// The cosine and sine of an angle.
struct Direction {
  Real a;
  Real b;
};

TP_HOST_DEVICE Direction sum_of_angles(Direction p, Direction q) {
  return {fused(p.a, q.a, -(p.b * q.b)), fused(p.a, q.b, p.b * q.a)};
}

struct Hues {
  Direction mean;   // h̄
  Real difference;  // ΔH
};

/// With both colours brought to the length C₁ · C₂, their sum points at the mean hue, and so does their
/// difference once turned by a right angle. The first vanishes for opposite hues and the second for equal
/// ones; together they never do. Where a colour has no chroma, all results are 0.
TP_HOST_DEVICE Hues hues_of(const Pair& pair) {
  constexpr float kTiny = 1e-30F;
  const Direction p{pair.first.a * pair.second_chroma, pair.first.b * pair.second_chroma};
  const Direction q{pair.second.a * pair.first_chroma, pair.second.b * pair.first_chroma};
  const Direction step{q.a - p.a, q.b - p.b};
  const Real turn = choose(p.a * q.b < p.b * q.a, Real(-1.0F), Real(1.0F));
  const Real a = fused(turn, step.b, p.a + q.a);
  const Real b = fused(-turn, step.a, p.b + q.b);
  const Real to_unit = 1.0F / root(fused(a, a, fused(b, b, kTiny)));
  const Direction mean{a * to_unit, b * to_unit};
  const Real chord = fused(mean.a, step.b, -(mean.b * step.a));  // 2 · C₁ · C₂ · sin(Δh / 2)
  return {mean, chord / root(fused(pair.first_chroma, pair.second_chroma, kTiny))};
}

/// T = 1 − 0.17 cos(h − 30°) + 0.24 cos 2h + 0.32 cos(3h + 6°) − 0.2 cos(4h − 63°).
TP_HOST_DEVICE Real hue_weight(Direction h) {
  const Direction h2 = sum_of_angles(h, h);
  const Real first = sum_of_angles(h, {0.866025404F, -0.5F}).a;
  const Real third = sum_of_angles(sum_of_angles(h2, h), {0.994521895F, 0.104528463F}).a;
  const Real fourth = sum_of_angles(sum_of_angles(h2, h2), {0.4539905F, -0.891006524F}).a;
  return fused(-0.2F, fourth, fused(0.32F, third, fused(0.24F, h2.a, fused(-0.17F, first, 1.0F))));
}

/// 2 sin(60° · exp(−((h − 275°) / 25°)²)), as a function of 1 − cos(h − 275°). libvmaf does not reduce h
/// modulo 360°, so the bell's tail reaches past 0° only if the two hues lie on both sides of it.
TP_HOST_DEVICE Real blue_rotation(const Pair& pair, Direction h) {
  constexpr float kFarthest = 1.25F;  // 104° away, where the bell is down to 3 · 10^−8
  const Real versine = fused(0.996194698F, h.b, fused(-0.0871557427F, h.a, 1.0F));
  const Truth past_zero = both(smaller(pair.first.b, pair.second.b) >= 0.0F, h.a > 0.0F);
  const Real eighth_root =
      polynomial(choose(past_zero, kFarthest, smaller(versine, kFarthest)), 1.0F, -1.31312247F, 0.643289809F,
                 -0.148331376F, 0.0169738208F, -0.000910268068F);
  const Real fourth_root = eighth_root * eighth_root;
  const Real square_root = fourth_root * fourth_root;
  const Real bell = square_root * square_root;
  return bell * polynomial(bell * bell, 2.09439504F, -0.382791496F, 0.0209787689F, -0.000531567575F);
}

/// ΔE in fixed point, with libvmaf's parametric factors. Equal colours give exactly 0.
TP_HOST_DEVICE Integer distance(const Pair& pair, const Hues& hues) {
  constexpr float kLightnessFactor = 0.65F;
  constexpr float kHueFactor = 4;
  constexpr float kOne = 1 << ciede::kFractionBits;
  const Real from_middle = fused(0.5F, pair.first.lightness + pair.second.lightness, -50.0F);
  const Real squared = from_middle * from_middle;
  const Real spread = root(squared + 20.0F);  // S_L = 1 + 0.015 · squared / spread
  const Real mean_chroma = 0.5F * (pair.first_chroma + pair.second_chroma);

  const Real lightness = (pair.second.lightness - pair.first.lightness) * spread /
                         (kLightnessFactor * fused(0.015F, squared, spread));
  const Real chroma = (pair.second_chroma - pair.first_chroma) / fused(0.045F, mean_chroma, 1.0F);
  const Real hue =
      hues.difference / fused(kHueFactor * 0.015F * mean_chroma, hue_weight(hues.mean), kHueFactor);
  // At most √3, so the radicand cannot be negative.
  const Real rotation = vividness(mean_chroma) * blue_rotation(pair, hues.mean);
  return nearest(
      kOne * root(fused(hue, fused(-rotation, chroma, hue), fused(chroma, chroma, lightness * lightness))));
}
