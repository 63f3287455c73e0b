// The bands, sums and areas that adm and float_adm have in common.
#pragma once

#include <algorithm>

#include "kernels/video/core/picture.h"

namespace twinproof::video::adm {

constexpr int kScales = 4;
constexpr int kBands = 3;
constexpr int kDiagonal = 2;

/// The specification's S^N, S^A and S^D. Each of the first two parts is masked by the other.
enum Part : uint8_t { kRestored, kAdditive, kReference };
constexpr int kMaskedParts = 2;
constexpr int kSumsPerScale = 3 * kBands;

TP_HOST_DEVICE constexpr int sum_index(int part, int band) { return part * kBands + band; }

constexpr int kLeastSide = 17;
constexpr Border kBorder = Border::kRepeatLast;
constexpr float kCosSquaredOneDegree = 16772106 * 0x1p-24F;

struct Geometry {
  Size band;
  /// The positions that are summed: the band without its margins. Empty for a skipped scale.
  Rect region;
  /// The positions that any sum depends on, here or at a later scale: about 65% of the band. The twins
  /// compute and store nothing else. Where it ends inside the band, no wanted value reads beyond it.
  Rect needed;
};

inline Geometry geometry_of(Size picture, int scale, bool skip_scale0) {
  const auto margin = [](int length) { return std::max(0, (length - 5) / 10); };
  const Size band{numeric::ceil_div(picture.width, 2 << scale),
                  numeric::ceil_div(picture.height, 2 << scale)};
  const Rect region{margin(band.width), margin(band.height), band.width - margin(band.width),
                    band.height - margin(band.height)};
  // The region with its ring of neighbours, and the inputs of what the next scale needs.
  Rect needed{region.left - 1, region.top - 1, region.right + 1, region.bottom + 1};
  if (scale + 1 < kScales) {
    const Rect next = geometry_of(picture, scale + 1, skip_scale0).needed;
    needed = {std::min(needed.left, 2 * next.left - 1), std::min(needed.top, 2 * next.top - 1),
              std::max(needed.right, 2 * next.right + 1), std::max(needed.bottom, 2 * next.bottom + 1)};
  }
  return {band,
          scale == 0 && skip_scale0 ? Rect{} : region,
          {std::max(needed.left, 0), std::max(needed.top, 0), std::min(needed.right, band.width),
           std::min(needed.bottom, band.height)}};
}

}  // namespace twinproof::video::adm
