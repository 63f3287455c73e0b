#pragma once

#include "kernels/video/metrics/float_motion/float_motion.h"
#include "numeric/lanewise.h"

namespace twinproof::video::float_motion {

using namespace numeric::lanewise;

#include "kernels/video/metrics/float_motion/formulas-inl.h"

TP_HOST_DEVICE Sum fixed_difference(float a, float b) {
  return static_cast<uint32_t>(__builtin_rintf(absolute(a - b) * (1 << kFractionBits)));
}

}  // namespace twinproof::video::float_motion
