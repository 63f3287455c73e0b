#pragma once

#include "kernels/video/metrics/float_ansnr/float_ansnr.h"
#include "numeric/lanewise.h"

namespace twinproof::video::float_ansnr {

using namespace numeric::lanewise;

#include "kernels/video/metrics/float_ansnr/formulas-inl.h"

/// `words` has the low word of a sum, and then the high one.
TP_HOST_DEVICE void add_square(Integer x, Sum* words) {
  const auto square = static_cast<Sum>(int64_t{x} * x);
  words[0] += static_cast<uint32_t>(square);
  words[1] += square >> kLowBits;
}

}  // namespace twinproof::video::float_ansnr
