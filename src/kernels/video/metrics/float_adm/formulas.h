#pragma once

#include "kernels/video/metrics/float_adm/float_adm.h"
#include "numeric/lanewise.h"

namespace twinproof::video::float_adm {

using namespace numeric::lanewise;

#include "kernels/video/metrics/float_adm/formulas-inl.h"

}  // namespace twinproof::video::float_adm
