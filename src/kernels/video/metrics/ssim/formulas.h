#pragma once

#include "kernels/video/metrics/ssim/ssim.h"
#include "numeric/lanewise.h"

namespace twinproof::video::ssim {

using namespace numeric::lanewise;
#include "kernels/video/metrics/ssim/formulas-inl.h"

TP_HOST_DEVICE float rounded(uint64_t x) {
  return from_halves(static_cast<float>(static_cast<uint32_t>(x >> 32)),
                     static_cast<float>(static_cast<uint32_t>(x)));
}

/// Adds one pixel to the sums. `a` and `b` are the window's sums of x and y.
TP_HOST_DEVICE void add_pixel(const Settings& settings, uint32_t weight, uint32_t a, uint32_t b,
                              uint64_t variances, uint64_t error_variance, Sum* sums) {
  const Statistics window{static_cast<float>(weight), static_cast<float>(a),
                          static_cast<float>(b),      static_cast<float>(a > b ? a - b : b - a),
                          rounded(variances),         rounded(error_variance)};
  const auto loss = static_cast<uint32_t>(loss_of(window, settings.c1, settings.c2));
  if (weight == kWholeWeight) {
    sums[kInterior] += loss;
  } else {
    sums[kWeightedBorder] += Sum{weight} * loss;
  }
}

}  // namespace twinproof::video::ssim
