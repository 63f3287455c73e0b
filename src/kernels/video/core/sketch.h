#pragma once

#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// A Sketch has a frame's luma at the points of a grid, in 10 bits.
struct Sketch {
  static constexpr int kSide = 32;
  static constexpr int kPoints = kSide * kSide;

  std::array<int16_t, kPoints> points;

  template <class Sample>
  static TP_HOST_DEVICE int16_t point(const Plane& luma, int depth, int i) {
    constexpr int kRun = 4;  // A point is the mean of so many neighbours.
    const int width = luma.size.width;
    const auto* row = luma.row<Sample>((i / kSide * 2 + 1) * luma.size.height / (2 * kSide));
    const int x = (i % kSide * 2 + 1) * width / (2 * kSide);
    int sum = 0;
    for (int k = 0; k < kRun; ++k) sum += row[x + k < width ? x + k : width - 1];
    return static_cast<int16_t>(sum >> (depth - 8));
  }

  static Sketch of(const Format& format, const std::byte* luma) {
    const Plane plane{luma, static_cast<ptrdiff_t>(format.row_bytes(0)), format.size};
    Sketch sketch{};
    with_sample_type(format.depth, [&]<class Sample>(Sample) {
      for (int i = 0; i < kPoints; ++i) sketch.points[i] = point<Sample>(plane, format.depth, i);
    });
    return sketch;
  }
};

}  // namespace twinproof::video
