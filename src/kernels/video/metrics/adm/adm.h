// Detail loss and additive impairment, in libvmaf's fixed point. Each scale has nine sums: three kinds, for
// each of the detail bands H, V and D.
#pragma once

#include "kernels/video/core/kernel.h"
#include "kernels/video/metrics/adm/geometry.h"

namespace twinproof::video::adm {

/// The geometry and the constants of one scale.
struct Scale : Geometry {
  std::array<int32_t, kBands> weights{};
  /// Each term is rounded by the first, and each whole row by the second, before it is added.
  std::array<int, kSumsPerScale> term_shifts{};
  std::array<int, kSumsPerScale> row_shifts{};
};

struct Settings {
  Format format;
  std::array<Scale, kScales> scales;
  double gain_limit = 100;
  int32_t whole_gain_limit = 100;  // the same, or 0 if it is no whole number
  bool with_additive = true;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::adm
