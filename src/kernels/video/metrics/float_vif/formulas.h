#pragma once

#include "kernels/video/metrics/float_vif/float_vif.h"
#include "numeric/lanewise.h"

namespace twinproof::video::float_vif {

using namespace numeric::lanewise;

#include "kernels/video/metrics/float_vif/formulas-inl.h"

TP_HOST_DEVICE std::array<Integer, kSumsPerScale> terms(const Moments& moments, const Channel& channel) {
  const Information pixel = information(fit(moments, channel), channel);
  const auto [kept, reference] = polynomial_log2<2>({pixel.kept, pixel.reference});
  return terms(kept, pixel.flat, reference);
}

static_assert(kLimbBits + numeric::ceil_log2(Size{4 * 32768, 4 * 32768}.area()) < 63,
              "a sum must hold the largest picture at the largest prescale");

}  // namespace twinproof::video::float_vif
