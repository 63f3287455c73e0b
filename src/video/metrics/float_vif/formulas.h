#pragma once

#include "numeric/lanewise.h"
#include "video/metrics/float_vif/float_vif.h"

namespace twinproof::video::float_vif {

using namespace numeric::lanewise;

#include "video/metrics/float_vif/formulas-inl.h"

static_assert(kLimbBits + numeric::ceil_log2(Size{4 * 32768, 4 * 32768}.area()) < 63,
              "a sum must hold the largest picture at the largest prescale");

}  // namespace twinproof::video::float_vif
