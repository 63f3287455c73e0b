#pragma once

#include "kernels/video/metrics/float_ssim/float_ssim.h"
#include "numeric/lanewise.h"

namespace twinproof::video::float_ssim {

using namespace numeric::lanewise;
#include "kernels/video/metrics/float_ssim/formulas-inl.h"

}  // namespace twinproof::video::float_ssim
