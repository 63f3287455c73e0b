// The options and the debug keys that vif and float_vif share.
#pragma once

#include <fmt/format.h>

#include "kernels/video/core/options.h"
#include "kernels/video/core/scores.h"
#include "kernels/video/metrics/vif/vif.h"

namespace twinproof::video::vif {

constexpr Option kGainLimit = Option::real("vif_enhn_gain_limit", "egl", 100, 1, 100);
constexpr Option kSkipScale0 = Option::flag("vif_skip_scale0", "ssclz");

/// The information that was kept over that of the reference. The defaults stand for a skipped scale.
template <class Real>
struct Fraction {
  Real numerator = 0;
  Real denominator = -1;
};

/// `fraction_of(scale)` gives a Fraction, and each key starts with `stem`.
template <class FractionOf>
void add_debug_keys(const char* stem, bool skip_scale0, FractionOf fraction_of, int64_t frame,
                    ScoreWriter& scores) {
  double numerator = 0;
  double denominator = 0;
  for (int scale = skip_scale0 ? 1 : 0; scale < kScales; ++scale) {
    numerator += fraction_of(scale).numerator;
    denominator += fraction_of(scale).denominator;
  }
  scores.add(stem, frame, numerator / denominator);
  scores.add(fmt::format("{}_num", stem), frame, numerator);
  scores.add(fmt::format("{}_den", stem), frame, denominator);
  for (int scale = 0; scale < kScales; ++scale) {
    scores.add(fmt::format("{}_num_scale{}", stem, scale), frame, fraction_of(scale).numerator);
    scores.add(fmt::format("{}_den_scale{}", stem, scale), frame, fraction_of(scale).denominator);
  }
}

}  // namespace twinproof::video::vif
