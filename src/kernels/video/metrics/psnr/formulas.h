#pragma once

#include "kernels/video/metrics/psnr/psnr.h"
#include "numeric/integer.h"

namespace twinproof::video::psnr {

/// Exact for 16-bit samples: the square fits, so it does not matter that the difference may wrap.
TP_HOST_DEVICE uint32_t squared_error(uint32_t reference, uint32_t distorted) {
  return (reference - distorted) * (reference - distorted);
}

/// x² rounded to 24 significant bits, which is still a whole number, and below 2^32 for |x| ≤ 65535.
TP_HOST_DEVICE uint32_t float_square(int32_t x) {
  return static_cast<uint32_t>(static_cast<float>(x) * static_cast<float>(x));
}

template <class Total, class Sample>
TP_HOST_DEVICE void add_terms(Measure measure, Sample reference, Sample distorted, Total* sums) {
  if (measure == Measure::kError) {
    sums[0] += squared_error(reference, distorted);
  } else if (measure == Measure::kFloatError) {
    sums[0] += float_square(reference - distorted);
  } else {
    sums[0] += reference;
    sums[1] += distorted;
    sums[2] += sizeof(Sample) == 1 ? squared_error(reference, 0) : float_square(reference);
    sums[3] += sizeof(Sample) == 1 ? squared_error(distorted, 0) : float_square(distorted);
  }
}

}  // namespace twinproof::video::psnr
