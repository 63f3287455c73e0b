// A GPU kernel uses these to spread a plane over its groups.
#pragma once

#include <algorithm>

#include "kernels/gpu/dialect/dialect.h"
#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// `area` is cut into a tile of kWidth × kHeight for each group. The last in each direction may be smaller.
template <int kWidth, int kHeight>
struct Tiling {
  Rect area;

  TP_HOST_DEVICE int across() const { return numeric::ceil_div(area.width(), kWidth); }
  int count() const { return across() * numeric::ceil_div(area.height(), kHeight); }

  TP_DEVICE Rect tile(int index) const {
    const int left = area.left + index % across() * kWidth;
    const int top = area.top + index / across() * kHeight;
    return {left, top, std::min(left + kWidth, area.right), std::min(top + kHeight, area.bottom)};
  }
};

/// Calls `visit(i, row)` for the kCount rows from `first` on, mirrored into a plane of `height`. Most tiles
/// touch no border and skip that arithmetic.
template <int kCount, class Visit>
TP_DEVICE void for_rows(int first, int height, Border border, Visit visit) {
  if (first >= 0 && first + kCount <= height) {
    TP_UNROLL
    for (int i = 0; i < kCount; ++i) visit(i, first + i);
  } else {
    TP_UNROLL
    for (int i = 0; i < kCount; ++i) visit(i, mirror(first + i, height, border));
  }
}

}  // namespace twinproof::video
