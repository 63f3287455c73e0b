#pragma once

#include "numeric/lanewise.h"
#include "video/metrics/float_ssim/float_ssim.h"

namespace twinproof::video::float_ssim {

using namespace numeric::lanewise;
#include "video/metrics/float_ssim/formulas-inl.h"

}  // namespace twinproof::video::float_ssim
