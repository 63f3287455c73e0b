// VIF's arithmetic for one pixel. Samples are scaled to 16 bits; variances are in 2^-16 squared 8-bit levels.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/video/metrics/vif/vif.h"
#include "numeric/integer.h"

namespace twinproof::video::vif {

TP_HOST_DEVICE constexpr int radius(int scale) { return 8 >> scale; }

/// The Gaussian of a scale at an offset from its centre; 0 beyond its radius. Each sums to 65536.
TP_HOST_DEVICE constexpr uint32_t tap(int scale, int offset) {
  constexpr uint32_t kFromCentre[kScales][9] = {{7784, 7455, 6547, 5274, 3896, 2640, 1640, 935, 489},
                                                {14692, 12590, 7925, 3663, 1244},
                                                {26386, 16004, 3571},
                                                {43728, 10904}};
  const int distance = numeric::magnitude(offset);
  return distance <= radius(scale) ? kFromCentre[scale][distance] : 0;
}

constexpr int kNoiseBits = 17;
constexpr int32_t kNoiseVariance = 1 << kNoiseBits;  // 2 squared levels
constexpr double kEpsilon = 6.5536e-6;               // 1e-10 squared levels
constexpr int kLogUnit = 2048;                       // of the integer logarithm
constexpr uint32_t kLogOfNoise = kNoiseBits * kLogUnit;

/// Filtered values around one pixel, x being the reference and y the distorted picture.
struct Moments {
  uint32_t x, y;        // in 2^-24 levels
  uint32_t xx, yy, xy;  // in 2^-16 squared levels
};

TP_HOST_DEVICE int32_t covariance(uint32_t mean_of_product, uint32_t mean_a, uint32_t mean_b) {
  const auto product_of_means = static_cast<uint32_t>(numeric::round_shift(uint64_t{mean_a} * mean_b, 32));
  return static_cast<int32_t>(mean_of_product - product_of_means);
}

/// 2048·log2(u) from the leading 16 bits of u ≥ 2^17.
TP_HOST_DEVICE uint32_t integer_log(uint32_t u, const uint16_t* table) {
  const int exponent = numeric::bit_count(u) - 1;
  return table[(u >> (exponent - 15)) - kLogTableSize] + kLogUnit * exponent;
}

/// Adds one pixel's terms. `Real` is binary64, and `log` is `integer_log` or gives the same.
template <class Real, class Log>
TP_HOST_DEVICE void add_terms(const Moments& m, Real gain_limit, const Log& log,
                              std::array<Sum, kSumsPerScale>& sums) {
  const int32_t variance_x = covariance(m.xx, m.x, m.x);
  const int32_t variance_y = std::max(covariance(m.yy, m.y, m.y), 0);
  const int32_t shared = covariance(m.xy, m.x, m.y);
  if (variance_x < kNoiseVariance) {
    sums[kFlatPixels] += 1;
    sums[kFlatVariance] += static_cast<uint32_t>(variance_y);
    return;
  }
  sums[kReferenceInformation] += log(static_cast<uint32_t>(kNoiseVariance + variance_x)) - kLogOfNoise;
  if (shared <= 0 || variance_y == 0) return;

  constexpr Real kRealEpsilon{kEpsilon};
  const Real gain = static_cast<Real>(shared) / (static_cast<Real>(variance_x) + kRealEpsilon);
  const auto residual =
      static_cast<int32_t>(static_cast<Real>(variance_y) - gain * static_cast<Real>(shared));
  const Real limited = gain_limit < gain ? gain_limit : gain;
  const auto signal =
      static_cast<uint32_t>(static_cast<int32_t>(limited * limited * static_cast<Real>(variance_x)));
  const auto noise = static_cast<uint32_t>(kNoiseVariance + std::max(residual, 0));
  sums[kKeptInformation] += log(noise + signal) - log(noise);
}

}  // namespace twinproof::video::vif
