// The references of the float metrics share these whole-plane steps.
#pragma once

#include <span>

#include "kernels/video/core/grid.h"

namespace twinproof::video {

inline Grid<float> centred_levels(const Plane& plane, int depth) {
  return Grid<float>::of(plane.size, [&](int x, int y) {
    return static_cast<float>(sample_at(plane, depth, x, y)) / static_cast<float>(1 << (depth - 8)) - 128;
  });
}

/// Runs a symmetric filter down the columns and then along the rows, each from the lowest index up.
inline Grid<float> blur(const Grid<float>& values, std::span<const float> from_centre) {
  const Size size = values.size();
  const int radius = static_cast<int>(from_centre.size()) - 1;
  const auto filter = [&](auto at) {
    float sum = 0;
    for (int k = -radius; k <= radius; ++k) sum += from_centre[numeric::magnitude(k)] * at(k);
    return sum;
  };
  const auto vertical = Grid<float>::of(size, [&](int x, int y) {
    return filter([&](int k) { return values(x, mirror(y + k, size.height)); });
  });
  return Grid<float>::of(size, [&](int x, int y) {
    return filter([&](int k) { return vertical(mirror(x + k, size.width), y); });
  });
}

}  // namespace twinproof::video
