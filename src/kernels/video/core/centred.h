// float_vif, float_adm and float_motion see a plane as floats in 8-bit levels, with mid-grey at zero.
#pragma once

#include <type_traits>

#include "kernels/video/core/picture.h"
#include "numeric/lanewise.h"

namespace twinproof::video {

/// A picture's plane, which converts exactly at every depth, or a plane of such floats.
struct CentredPlane {
  static constexpr float kMidGrey = 128;

  Plane plane;
  int sample_bytes = sizeof(float);
  float unit = 1;  // One step of a sample is this many levels.

  static CentredPlane of(const Plane& plane, int depth) {
    return {plane, depth == 8 ? 1 : 2, 1.0F / static_cast<float>(1 << (depth - 8))};
  }
  static CentredPlane of(const float* packed_rows, Size size) {
    return {{packed_rows, ptrdiff_t{sizeof(float)} * size.width, size}};
  }

  template <class Sample>
  TP_HOST_DEVICE float level(Sample sample) const {
    if constexpr (std::is_same_v<Sample, float>) {
      return sample;
    } else {
      return static_cast<float>(sample) * (sizeof(Sample) == 1 ? 1 : unit) - kMidGrey;
    }
  }

  template <class Sample>
  TP_HOST_DEVICE float at(int x, int y) const {
    return level(plane.row<Sample>(y)[x]);
  }
};

}  // namespace twinproof::video
