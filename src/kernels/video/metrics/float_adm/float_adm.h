// Detail loss and additive impairment in floats. Each scale has adm's nine sums. Their terms may be any float
// from zero to infinity, so each is added exactly, as a number of several digits (exact_sum.h).
#pragma once

#include <numbers>

#include "kernels/video/core/kernel.h"
#include "kernels/video/metrics/adm/geometry.h"
#include "kernels/video/metrics/float_adm/exact_sum.h"

namespace twinproof::video::float_adm {

using adm::kAdditive;
using adm::kBands;
using adm::kBorder;
using adm::kMaskedParts;
using adm::kReference;
using adm::kRestored;
using adm::kScales;
using adm::kSumsPerScale;
using adm::sum_index;

constexpr int kDigitsPerScale = kSumsPerScale * kDigits;

/// The constants of one scale.
struct Scale : adm::Geometry {
  std::array<float, kBands> weights{};
  float gain_limit = 100;
  /// What a masker adds to the threshold of a neighbour and to its own; both are 0 if masking is off.
  float neighbour_share = 0;
  float centre_share = 0;
  float norm = 3;  // the power of the terms

  TP_HOST_DEVICE bool is_cubic() const { return norm == 3; }
};

struct Settings {
  Format format;
  std::array<Scale, kScales> scales;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::float_adm
