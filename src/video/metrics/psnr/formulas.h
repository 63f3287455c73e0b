#pragma once

#include "numeric/integer.h"

namespace twinproof::video::psnr {

/// Exact for 16-bit samples: the square fits, so it does not matter that the difference may wrap.
TP_HOST_DEVICE uint32_t squared_error(uint32_t reference, uint32_t distorted) {
  return (reference - distorted) * (reference - distorted);
}

}  // namespace twinproof::video::psnr
