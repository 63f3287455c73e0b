// The GPU twin's stencils: from samples to codes and mask, and the mode filter of each scale.
#pragma once

#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/cambi/formulas.h"

namespace twinproof::video::cambi {

/// Makes the first scale's input. A group does 250 × 24 pixels: each thread finds the codes of one column and
/// the vertical sums of their flatness in registers, and adds those of its neighbours four rows to a word.
template <class Sample>
struct MaskPass {
  static constexpr int kThreads = 256;
  static constexpr int kGroupsAtOnce = 2;
  static constexpr int kColumns = kThreads - 2 * kMaskRadius;
  static constexpr int kRows = 24;
  static constexpr int kFlatRows = kRows + 2 * kMaskRadius;

  struct Shared {
    uint32_t counts[kRows / 4][kThreads];  // a byte for each row
  };

  Tiling<kColumns, kRows> tiling;
  Plane plane;
  int depth;
  const int32_t* columns;
  const int32_t* rows;
  bool undo_dither;
  int halvings;  // 0 or 1
  uint32_t threshold;
  uint16_t* level;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const Rect tile = tiling.tile(group.index());
    const int t = group.thread();
    const int x = tile.left - kMaskRadius + t;
    int codes[kFlatRows + 1];
    const uint32_t flat = flatness(x, tile.top - kMaskRadius, codes);
    TP_UNROLL
    for (int word = 0; word < kRows / 4; ++word) {
      // The multiplication moves four bits to four bytes.
      uint32_t counts = 0;
      TP_UNROLL
      for (int k = 0; k <= 2 * kMaskRadius; ++k)
        counts += (flat >> (4 * word + k) & 15) * 0x204081U & 0x01010101U;
      shared.counts[word][t] = counts;
    }
    group.barrier();
    if (!tile.has(x, tile.top) || (x & halvings) != 0) return;

    const ptrdiff_t pitch = (tiling.area.right + halvings) >> halvings;
    uint16_t* to = level + (tile.top >> halvings) * pitch + (x >> halvings);
    uint32_t sums = 0;
    TP_UNROLL
    for (int y = 0; y < kRows; ++y, sums >>= 8) {
      if (y % 4 == 0) {
        TP_UNROLL
        for (int k = -kMaskRadius; k <= kMaskRadius; ++k) sums += shared.counts[y / 4][t + k];
      }
      if (y >= tile.height() || (y & halvings) != 0) continue;
      *to = static_cast<uint16_t>(codes[y + kMaskRadius] | ((sums & 0xFF) > threshold ? 0 : kTextured));
      to += pitch;
    }
  }

  /// Bit i is set where the pixel in row `top + i` of column x is in the picture and flat. Clamping the
  /// coordinates of the samples clamps those of their averages too.
  TP_DEVICE uint32_t flatness(int x, int top, int (&codes)[kFlatRows + 1]) const {
    const Rect area = tiling.area;
    int picked[3];
    TP_UNROLL
    for (int k = 0; k < 3; ++k) picked[k] = columns[larger(smaller(x + k, area.right - 1), 0)];
    uint32_t flat = 0;
    int above[3] = {};
    bool like_right = false;
    int previous = 0;  // not codes[i - 1], which a compiler may load before it has seen that i is 0
    TP_UNROLL
    for (int i = -1; i <= kFlatRows; ++i) {
      const auto* row = plane.row<Sample>(rows[larger(smaller(top + i + 1, area.bottom - 1), 0)]);
      int below[3];
      TP_UNROLL
      for (int k = 0; k < 3; ++k) below[k] = ten_bits(row[picked[k]], sizeof(Sample) == 1 ? 8 : depth);
      if (i >= 0) {
        const int middle = above[1] + below[1];
        const int code = undo_dither ? (above[0] + below[0] + middle) >> 2 : above[0];
        if (i > 0 && like_right && previous == code) flat |= 1U << (i - 1);
        codes[i] = previous = code;
        like_right =
            area.has(x, top + i) && code == (undo_dither ? (middle + above[2] + below[2]) >> 2 : above[1]);
      }
      TP_UNROLL
      for (int k = 0; k < 3; ++k) above[k] = below[k];
    }
    return flat;
  }
};

/// Filters every `stride`-th pixel of every `stride`-th row of `from`. Each thread does 8 rows of one column.
struct ModePass {
  static constexpr int kThreads = 128;
  static constexpr int kRows = 8;

  struct Shared {};

  Tiling<kThreads, kRows> tiling;
  const uint16_t* from;
  int from_width;
  int stride;
  uint16_t* to;

  TP_DEVICE void operator()(gpu::Group& group, Shared& /*shared*/) const {
    const Rect area = tiling.area;
    const Rect tile = tiling.tile(group.index());
    const int x = tile.left + group.thread();
    if (x >= tile.right) return;
    const int reach = x == 0 || x == area.right - 1 ? 0 : stride;
    int pixels[kRows + 2];
    int across[kRows + 2];
    for_rows<kRows + 2>(tile.top - 1, area.bottom, Border::kReflect, [&](int i, int y) {
      const uint16_t* centre = from + (ptrdiff_t{y} * from_width + x) * stride;
      pixels[i] = *centre;
      across[i] = mode(centre[-reach] & ~kTextured, pixels[i] & ~kTextured, centre[reach] & ~kTextured);
    });
    TP_UNROLL
    for (int i = 1; i <= kRows; ++i) {
      const int y = tile.top + i - 1;
      const int filtered = mode(across[i - 1], across[i], across[i + 1]) | (pixels[i] & kTextured);
      if (y < tile.bottom)
        to[ptrdiff_t{y} * area.right + x] =
            static_cast<uint16_t>(y == 0 || y == area.bottom - 1 ? pixels[i] : filtered);
    }
  }
};

}  // namespace twinproof::video::cambi
