// Per-sample arithmetic in the names of numeric/lanewise.h.

/// The window's sum around `centre`, modulo 2^32.
template <class Word>
TP_HOST_DEVICE Word window_sum(const Word* centre) {
  return (centre[-4] + centre[4]) * ssim::tap(4) + (centre[-3] + centre[3]) * ssim::tap(3) +
         (centre[-2] + centre[2]) * ssim::tap(2) + (centre[-1] + centre[1]) * ssim::tap(1) +
         centre[0] * ssim::tap(0);
}

/// A 64-bit integer from its halves, each rounded first: not every backend converts 64 bits quickly.
TP_HOST_DEVICE Real from_halves(Real upper, Real lower) { return fused(upper, 0x1p32F, lower); }

/// A window's statistics, formed exactly and then rounded. x is the reference. Means are times the weight,
/// and variances times its square.
struct Statistics {
  Real weight;
  Real mean_x;
  Real mean_y;
  Real mean_gap;        // |mean_x − mean_y|
  Real variances;       // of x, plus that of y
  Real error_variance;  // of x − y
};

/// SSIM is (1 − luminance) · (1 − structure) with these two quotients. Neither subtracts rounded values, so
/// the loss is as precise for similar pictures as for others, and exactly 0 for equal ones.
TP_HOST_DEVICE Integer loss_of(const Statistics& window, float c1, float c2) {
  constexpr float kOne = 1 << ssim::kFractionBits;
  const Real scale = window.weight * window.weight;
  const Real energy = fused(window.mean_x, window.mean_x, fused(window.mean_y, window.mean_y, c1 * scale));
  const Real luminance = window.mean_gap * window.mean_gap / energy;
  const Real structure = window.error_variance / fused(c2, scale, window.variances);
  return nearest(fused(structure, 1.0F - luminance, luminance) * kOne);
}

/// What the twins lay the window over: x, y, x · y and (x − y)², from which the other moments follow. Above 8
/// bits the products are cut into limbs of 16 bits, so that every sum fits 32.
enum Moment : uint8_t { kX, kY, kProduct, kSquaredError, kProductUpper, kSquaredErrorUpper };

template <class Sample>
constexpr int kMoments = sizeof(Sample) == 1 ? 4 : 6;

template <class Sample, class Word>
TP_HOST_DEVICE Word moment_of(int moment, Word x, Word y) {
  if (moment == kX) return x;
  if (moment == kY) return y;
  const Word product = moment == kProduct || moment == kProductUpper ? x * y : (x - y) * (x - y);
  if (sizeof(Sample) == 1) return product;
  return (moment >= kProductUpper ? product >> 16 : product) & 0xFFFF;
}
