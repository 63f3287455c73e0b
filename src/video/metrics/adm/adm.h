// Detail loss and additive impairment, in libvmaf's fixed point. Each scale has nine sums: three kinds, for
// each of the detail bands H, V and D.
#pragma once

#include "video/kernel.h"

namespace twinproof::video::adm {

constexpr int kScales = 4;
constexpr int kBands = 3;
constexpr int kDiagonal = 2;

/// The specification's S^N, S^A and S^D. Each of the first two parts is masked by the other.
enum Part : uint8_t { kRestored, kAdditive, kReference };
constexpr int kMaskedParts = 2;
constexpr int kSumsPerScale = 3 * kBands;

TP_HOST_DEVICE constexpr int sum_index(int part, int band) { return part * kBands + band; }

/// The geometry and the constants of one scale.
struct Scale {
  Size band;
  /// The positions that are summed: the band without its margins. Empty for a skipped scale.
  Rect region;
  /// The positions that any sum depends on, here or at a later scale: about 65% of the band. The twins
  /// compute and store nothing else. Where it ends inside the band, no wanted value reads beyond it.
  Rect needed;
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
