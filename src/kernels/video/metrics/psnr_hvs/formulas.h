#pragma once

#include "kernels/video/metrics/psnr_hvs/psnr_hvs.h"
#include "numeric/lanewise.h"

namespace twinproof::video::psnr_hvs {

/// numerator / 2^shift.
struct Multiplier {
  int32_t numerator;
  int shift;
};

/// The formulas for one block at a time. They have a namespace of their own, since simd.cpp has them again.
namespace scalar {

using namespace numeric::lanewise;

#include "kernels/video/metrics/psnr_hvs/formulas-inl.h"

}  // namespace scalar
}  // namespace twinproof::video::psnr_hvs
