// The eye's contrast sensitivity at each wavelet scale, which ADM uses as weights.
#pragma once

#include "kernels/video/core/options.h"
#include "kernels/video/metrics/adm/adm.h"

namespace twinproof::video::adm {

/// The weight of one band, and its fixed-point form for the kernels.
struct Weight {
  float real = 0;
  int32_t fixed = 0;
};

using Weights = std::array<std::array<Weight, kBands>, kScales>;

/// Throws for a viewing geometry that has no weights, and for weights that the fixed point cannot hold.
Weights contrast_weights(const Options& options);

/// The same for float_adm, whose modes from 2 up mean something else, and which takes any geometry.
float float_contrast_weight(const Options& options, int scale, bool diagonal);

}  // namespace twinproof::video::adm
