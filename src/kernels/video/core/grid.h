#pragma once

#include <vector>

#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// A Grid is a whole plane of values. The references use it to hold every stage in full.
template <class T>
class Grid {
 public:
  explicit Grid(Size size = {}) : size_(size), values_(static_cast<size_t>(size.area())) {}

  /// Makes the grid whose value at column x, row y is `value_at(x, y)`.
  template <class Function>
  static Grid of(Size size, Function value_at) {
    Grid grid(size);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) grid(x, y) = static_cast<T>(value_at(x, y));
    }
    return grid;
  }

  Size size() const { return size_; }
  T& operator()(int x, int y) { return values_[static_cast<size_t>(y) * size_.width + x]; }
  const T& operator()(int x, int y) const { return values_[static_cast<size_t>(y) * size_.width + x]; }

 private:
  Size size_;
  std::vector<T> values_;
};

inline int sample_at(const Plane& plane, int depth, int x, int y) {
  return depth == 8 ? plane.row<uint8_t>(y)[x] : plane.row<uint16_t>(y)[x];
}

}  // namespace twinproof::video
