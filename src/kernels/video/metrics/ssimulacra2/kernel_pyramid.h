// The GPU twin's first launch, from codes to the XYB planes of every scale, and how its planes are stored.
#pragma once

#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/ssimulacra2/formulas.h"

namespace twinproof::video::ssimulacra2 {

constexpr int kTile = 8;
constexpr int kRowStride = 2 * kTile;  // samples that the row pass takes at a time

/// The planes of one scale. They extend kLag or more to the right and below, with zeros in XYB.
struct Layout {
  Size size;
  int columns = 0;
  int bands = 0;  // of kTile rows

  static Layout of(Size size) {
    return {size, numeric::round_up(size.width + kLag, kRowStride),
            numeric::ceil_div(size.height + kLag, kTile)};
  }

  TP_HOST_DEVICE int band_floats() const { return columns * kTile; }
  TP_HOST_DEVICE ptrdiff_t plane_floats() const { return ptrdiff_t{bands} * band_floats(); }

  TP_DEVICE int in_xyb(uint32_t x, uint32_t y) const {
    return y / kTile * band_floats() + (x / kTile * kTile + y % kTile) * kTile + x % kTile;
  }
  TP_DEVICE int in_blurred(uint32_t x, uint32_t y) const {
    return y / kTile * band_floats() + x * kTile + y % kTile;
  }
};

/// A group takes the square of one picture that becomes one pixel of the last scale.
struct Pyramid {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 6;
  static constexpr int kSquare = 1 << (kScales - 1);

  using Colour = scalar::Colour;

  struct Shared {
    float rgb[kChannels][kSquare * kSquare * 4 / 3];  // scale after scale
  };

  Tiling<kSquare, kSquare> tiling;
  std::array<Picture, kSides> pictures;
  Conversion conversion;
  bool is_deep;
  int chroma_shift_x;
  int chroma_shift_y;
  int scales;
  std::array<Layout, kScales> layouts;
  std::array<float*, kScales> xyb;  // plane channel · kSides + side

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int side = group.index() % kSides;
    const Rect square = tiling.tile(group.index() / kSides);
    int first = 0;
    TP_UNROLL
    for (int scale = 0; scale < kScales; ++scale) {
      if (scale == scales) return;
      if (scale > 0) group.barrier();
      const Layout& layout = layouts[scale];
      const uint32_t length = kSquare >> scale;
      for (uint32_t i = group.thread(); i < length * length; i += kThreads) {
        const int x = (square.left >> scale) + i % length;
        const int y = (square.top >> scale) + i / length;
        if (x >= layout.size.width || y >= layout.size.height) continue;
        const Colour rgb =
            scale == 0 ? from_codes(pictures[side], x, y) : from_cell(shared, first, scale, x, y);
        const Colour colour = scalar::to_xyb(rgb);
        TP_UNROLL
        for (int c = 0; c < kChannels; ++c) {
          shared.rgb[c][first + i] = rgb[c];
          xyb[scale][(c * kSides + side) * layout.plane_floats() + layout.in_xyb(x, y)] = colour[c];
        }
      }
      first += length * length;
    }
  }

  TP_DEVICE int code(const Plane& plane, int x, int y) const {
    return is_deep ? plane.row<uint16_t>(y)[x] : plane.row<uint8_t>(y)[x];
  }

  TP_DEVICE Colour from_codes(const Picture& picture, int x, int y) const {
    return scalar::linear_rgb(conversion, code(picture[0], x, y),
                              code(picture[1], x >> chroma_shift_x, y >> chroma_shift_y),
                              code(picture[2], x >> chroma_shift_x, y >> chroma_shift_y));
  }

  /// The square of the scale before `scale` ends at `end` in shared memory.
  TP_DEVICE Colour from_cell(const Shared& shared, int end, int scale, int x, int y) const {
    const Size size = layouts[scale - 1].size;
    const int length = kSquare >> (scale - 1);
    const int corner = end - length * length + (2 * y & (length - 1)) * length + (2 * x & (length - 1));
    const int right = 2 * x + 1 < size.width ? 1 : 0;
    const int down = 2 * y + 1 < size.height ? length : 0;
    Colour mean;
    TP_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      const float* cell = &shared.rgb[c][corner];
      mean[c] = scalar::cell_mean(cell[0], cell[right], cell[down], cell[down + right]);
    }
    return mean;
  }
};

}  // namespace twinproof::video::ssimulacra2
