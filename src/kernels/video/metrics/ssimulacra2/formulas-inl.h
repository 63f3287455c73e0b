// The arithmetic of one pixel, in the names of numeric/lanewise.h. The score amplifies the last bit of
// everything up to the blur, so the order of these operations is part of the metric.
//
// The includer supplies third(i), which is ⌊i / 3⌋ for i ≥ 0, and neighbours(table, i), entries i and i + 1.

using Colour = std::array<Real, kChannels>;

/// Where `encoded`, clamped to [0, 1], lies in the table of the curve.
TP_HOST_DEVICE Real on_curve(Real encoded) {
  return smaller(larger(encoded, Real(0.0F)), Real(1.0F)) * float{kCurveSteps};
}

/// R′G′B′, as positions on the curve.
TP_HOST_DEVICE Colour encoded_rgb(const Conversion& c, Integer luma, Integer cb, Integer cr) {
  const Real y = (to_real(luma) * c.per_code - c.black) * c.luma_gain;
  const Real u = (to_real(cb) * c.per_code - 0.5F) * c.chroma_gain;
  const Real v = (to_real(cr) * c.per_code - 0.5F) * c.chroma_gain;
  return {on_curve(y + c.red_from_v * v), on_curve(y + c.green_from_u * u + c.green_from_v * v),
          on_curve(y + c.blue_from_u * u)};
}

TP_HOST_DEVICE Real to_linear(const float* curve, Real position) {
  const Integer entry = truncated(position);
  const std::array<Real, 2> ends = neighbours(curve, entry);
  return ends[0] + (ends[1] - ends[0]) * (position - to_real(entry));
}

TP_HOST_DEVICE Colour linear_rgb(const Conversion& c, Integer luma, Integer cb, Integer cr) {
  const Colour encoded = encoded_rgb(c, luma, cb, cr);
  return {to_linear(c.curve, encoded[0]), to_linear(c.curve, encoded[1]), to_linear(c.curve, encoded[2])};
}

TP_HOST_DEVICE Real cell_mean(Real top_left, Real top_right, Real bottom_left, Real bottom_right) {
  return (top_left + top_right + bottom_left + bottom_right) * 0.25F;
}

/// Two Newton steps from a guess made of the bits; within 1.2e-6 of the cube root, relatively.
TP_HOST_DEVICE Real cube_root(Real t) {
  constexpr float kThird = 1.0F / 3;
  const Real guess = with_bits(third(bits_of(t)) + 0x2A5137A0);
  const Real better = (guess + guess + t / (guess * guess)) * kThird;
  return (better + better + t / (better * better)) * kThird;
}

/// The response of one kind of cone, which absorbs these shares of red, green and blue.
TP_HOST_DEVICE Real cone(const Colour& rgb, float red, float green, float blue) {
  constexpr float kBias = 0.00379307335F;
  constexpr float kRootOfBias = 0.155954286F;
  return cube_root(red * rgb[0] + green * rgb[1] + blue * rgb[2] + kBias) - kRootOfBias;
}

TP_HOST_DEVICE Colour to_xyb(const Colour& rgb) {
  const Real l = cone(rgb, 0.3F, 0.621999979F, 0.078F);
  const Real m = cone(rgb, 0.23F, 0.691999972F, 0.078F);
  const Real s = cone(rgb, 0.243422687F, 0.204767451F, 0.551809847F);
  const Real luminance = 0.5F * (l + m);
  return {0.5F * (l - m) * 14.0F + 0.42F, luminance + 0.01F, s - luminance + 0.55F};
}

/// The blur of one line: three undamped oscillators, which start from zero. Their rounding errors ring on to
/// the end of the line, so a line can be neither split nor reordered.
struct Oscillators {
  std::array<Real, 3> last;
  std::array<Real, 3> before_last;
};

TP_HOST_DEVICE Real swing(Oscillators& o, int k, Real drive, float alpha, float omega) {
  const Real next = alpha * drive + omega * o.last[k] - o.before_last[k];
  o.before_last[k] = o.last[k];
  o.last[k] = next;
  return next;
}

/// Takes samples i − kSpan and i of the line, and gives output i − kLag.
TP_HOST_DEVICE Real blur_step(Oscillators& o, Real leaving, Real entering) {
  const Real drive = leaving + entering;
  const Real first = swing(o, 0, drive, 0x1.c4fa84p-5F, 0x1.e6f0e2p+0F);
  const Real second = swing(o, 1, drive, -0x1.e1fd7ap-5F, 0x1.2cf23p+0F);
  return first + second + swing(o, 2, drive, 0x1.a8894ap-7F, 0x1.1a6264p-53F);
}

/// What one column has added up so far, for each norm.
using Totals = std::array<Real, kNorms>;

/// Adds the positive part of `error`; that of 0 / 0 is 0.
TP_HOST_DEVICE void add_error(Totals& totals, Map map, Real error) {
  const Real t = larger(error, Real(0.0F));
  totals[map] = totals[map] + t;
  totals[map + kMaps] = totals[map + kMaps] + t * t * (t * t);
}

// Both errors are a ratio's distance from 1. Subtracting before dividing keeps the digits that libvmaf keeps
// by using double.

TP_HOST_DEVICE void add_edge_errors(Totals& totals, Real x, Real y, Real mean_x, Real mean_y) {
  const Real edge_x = absolute(x - mean_x);
  const Real gain = (absolute(y - mean_y) - edge_x) / (1.0F + edge_x);
  add_error(totals, kAdded, gain);
  add_error(totals, kLost, -gain);
}

TP_HOST_DEVICE void add_structure_error(Totals& totals, const std::array<Real, kQuantities>& blurred) {
  constexpr float kStabiliser = 0.0009F;
  const Real mean_x = blurred[kX];
  const Real mean_y = blurred[kY];
  const Real likeness = 1.0F - (mean_x - mean_y) * (mean_x - mean_y);
  const Real covariance = 2.0F * (blurred[kXy] - mean_x * mean_y) + kStabiliser;
  const Real variances = (blurred[kXx] - mean_x * mean_x) + (blurred[kYy] - mean_y * mean_y) + kStabiliser;
  add_error(totals, kStructure, fused(-likeness, covariance, variances) / variances);
}
