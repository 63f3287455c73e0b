#pragma once

#include "numeric/lanewise.h"
#include "video/metrics/float_adm/float_adm.h"

namespace twinproof::video::float_adm {

using namespace numeric::lanewise;

#include "video/metrics/float_adm/formulas-inl.h"

}  // namespace twinproof::video::float_adm
