// A scale goes from its pixels to its sums in square blocks, one vector on a side, that never leave L1. A
// block is transposed so that the lanes are rows, fed to the row blurs, transposed back and fed to the column
// blurs. It needs only the blurs' state from the blocks on its left and above, so the tiles of a diagonal run
// in parallel. The only planes in memory are the linear RGB of the smaller scales.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/ssimulacra2/simd.cpp"
#include <hwy/foreach_target.h>

#include <vector>

#include "kernels/video/metrics/ssimulacra2/simd_colour-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::ssimulacra2::HWY_NAMESPACE {
namespace {

constexpr int kTileBlocks = 128 / kBlock;  // on a side

/// What passes through a blur: the quantities, and the two pictures themselves, which are only delayed.
struct Signals {
  Block quantities[kQuantities];
  Block pixels[kSides];
};

/// How far the blurs of kBlock neighbouring lines have come. All zeros at their start.
struct Lines {
  struct Blur {
    Oscillators oscillators;
    Real recent[kSpan];  // sample i is at i % kSpan
  };

  Real recent_pixels[kSides][kLag];
  Blur blurs[kQuantities];
};

struct Columns {
  Totals totals;
  Lines lines;
};

/// Four lines at a time: they are loaded as 4 × 4 squares side by side, which in-lane shuffles can turn.
HWY_INLINE void transpose(const Block& from, Block& to) {
  for (int i = 0; i < kBlock; i += 4) {
    F32 rows[4];
    for (int k = 0; k < 4; ++k)
      rows[k] = load_pieces<4>(f32, [&](int square) { return &from.line[4 * square + k][i]; });
    const F32 low_even = hn::InterleaveLower(f32, rows[0], rows[2]);
    const F32 low_odd = hn::InterleaveLower(f32, rows[1], rows[3]);
    const F32 high_even = hn::InterleaveUpper(f32, rows[0], rows[2]);
    const F32 high_odd = hn::InterleaveUpper(f32, rows[1], rows[3]);
    store(hn::InterleaveLower(f32, low_even, low_odd), to.line[i]);
    store(hn::InterleaveUpper(f32, low_even, low_odd), to.line[i + 1]);
    store(hn::InterleaveLower(f32, high_even, high_odd), to.line[i + 2]);
    store(hn::InterleaveUpper(f32, high_even, high_odd), to.line[i + 3]);
  }
}

/// Feeds samples `first` and on to the lines, and replaces each with the output kLag before it.
void feed(Lines& lines, int first, int quantities, Signals& signals) {
  for (int q = 0; q < quantities; ++q) {
    Lines::Blur& blur = lines.blurs[q];
    Oscillators oscillators = blur.oscillators;
    int slot = first % kSpan;
    for (float* samples : signals.quantities[q].line) {
      const Real entering = load(samples);
      store(blur_step(oscillators, blur.recent[slot], entering), samples);
      blur.recent[slot] = entering;
      slot = slot + 1 == kSpan ? 0 : slot + 1;
    }
    blur.oscillators = oscillators;
  }
  static_assert(kBlock % kLag == 0);
  for (int side = 0; side < kSides; ++side) {
    for (int i = 0; i < kBlock; ++i) {
      const Real entering = load(signals.pixels[side].line[i]);
      store(lines.recent_pixels[side][i % kLag], signals.pixels[side].line[i]);
      lines.recent_pixels[side][i % kLag] = entering;
    }
  }
}

/// Blurs `block` of one channel, and adds the errors of the pixels kLag to its left and above it.
void compare(const Comparison& comparison, const Colours& xyb, Rect block, int height, Lines& rows,
             Columns& columns) {
  const bool has_structure = comparison.quantities == kQuantities;
  Signals along;
  for (int side = 0; side < kSides; ++side) transpose(xyb.of[side][comparison.channel], along.pixels[side]);
  for (int i = 0; i < kBlock; ++i) {
    const Real x = load(along.pixels[kX].line[i]);
    const Real y = load(along.pixels[kY].line[i]);
    store(x, along.quantities[kX].line[i]);
    store(y, along.quantities[kY].line[i]);
    if (!has_structure) continue;
    store(x * x, along.quantities[kXx].line[i]);
    store(y * y, along.quantities[kYy].line[i]);
    store(x * y, along.quantities[kXy].line[i]);
  }
  feed(rows, block.left, comparison.quantities, along);

  Signals down;
  for (int q = 0; q < comparison.quantities; ++q) transpose(along.quantities[q], down.quantities[q]);
  for (int side = 0; side < kSides; ++side) transpose(along.pixels[side], down.pixels[side]);
  feed(columns.lines, block.top, comparison.quantities, down);

  Totals totals = columns.totals;
  for (int i = std::max(kLag - block.top, 0); i < std::min(height + kLag - block.top, kBlock); ++i) {
    const auto mean = [&](Quantity q) HWY_ATTR { return load(down.quantities[q].line[i]); };
    add_edge_errors(totals, load(down.pixels[kX].line[i]), load(down.pixels[kY].line[i]), mean(kX), mean(kY));
    if (has_structure) add_structure_error(totals, {mean(kX), mean(kY), mean(kXx), mean(kYy), mean(kXy)});
  }
  columns.totals = totals;
}

/// Adds the totals of those columns, from `first` on, that are in the picture.
void add_columns(const Comparison& comparison, const Totals& totals, int first, int width,
                 std::span<Sum> sums) {
  for (int norm = 0; norm < kNorms; ++norm) {
    float lanes[kBlock];
    store(totals[norm], lanes);
    for (int x = std::max(first, 0); x < std::min(first + kBlock, width); ++x)
      add_column(comparison, norm, lanes[x - first], sums);
  }
}

class Kernel final : public HostKernel {
 public:
  explicit Kernel(const Settings& settings)
      : settings_(settings), rows_(blocks(0).height * kChannels), columns_(blocks(0).width * kChannels) {
    for (int scale = 1; scale < settings.scales; ++scale) levels_.emplace_back(blocks(scale).area());
  }

  void sum(const Frames& frames, std::span<Sum> sums) override {
    for (int scale = 0; scale < settings_.scales; ++scale) {
      const int across = numeric::ceil_div(blocks(scale).width, kTileBlocks);
      const int down = numeric::ceil_div(blocks(scale).height, kTileBlocks);
      for (int diagonal = 0; diagonal < across + down - 1; ++diagonal) {
        const Rect tiles{std::max(diagonal - down + 1, 0), 0, std::min(diagonal + 1, across), 1};
        sum_tiles(tiles, {1, 1}, sums, [&](Rect tile, std::span<Sum> own) {
          sum_tile(frames[0], scale, tile.left, diagonal - tile.left, own);
        });
      }
    }
  }

 private:
  /// The blocks of a scale, which reach kLag past it.
  Size blocks(int scale) const {
    const Size size = scale_size(settings_.format.size, scale);
    return {numeric::ceil_div(size.width + kLag, kBlock), numeric::ceil_div(size.height + kLag, kBlock)};
  }

  Colours& level(int scale, int x, int y) const {
    return levels_[scale - 1].data()[y * blocks(scale).width + x];
  }

  void sum_tile(const PicturePair& pair, int scale, int tile_x, int tile_y, std::span<Sum> sums) const {
    const Size size = scale_size(settings_.format.size, scale);
    const Size count = blocks(scale);
    for (int y = tile_y * kTileBlocks; y < std::min((tile_y + 1) * kTileBlocks, count.height); ++y) {
      for (int x = tile_x * kTileBlocks; x < std::min((tile_x + 1) * kTileBlocks, count.width); ++x) {
        const Rect block{x * kBlock, y * kBlock, std::min((x + 1) * kBlock, size.width),
                         std::min((y + 1) * kBlock, size.height)};
        Colours xyb;
        prepare(pair, scale, block, xyb);
        for (const Comparison& comparison : settings_.comparisons()) {
          if (comparison.scale != scale) continue;
          Lines& rows = rows_.data()[y * kChannels + comparison.channel];
          Columns& columns = columns_.data()[x * kChannels + comparison.channel];
          if (x == 0) rows = {};
          if (y == 0) columns = {};
          compare(comparison, xyb, block, size.height, rows, columns);
          if (y + 1 == count.height)
            add_columns(comparison, columns.totals, block.left - kLag, size.width, sums);
        }
      }
    }
  }

  /// Makes a block's XYB, and its part of the next scale.
  void prepare(const PicturePair& pair, int scale, Rect block, Colours& xyb) const {
    if (block.width() <= 0 || block.height() <= 0) {
      xyb = {};
      return;
    }
    const int x = block.left / kBlock;
    const int y = block.top / kBlock;
    Colours decoded;
    if (scale == 0) {
      const auto decode_side = settings_.format.depth == 8 ? decode<uint8_t> : decode<uint16_t>;
      decode_side(settings_, pair.reference, block, decoded.of[kX]);
      decode_side(settings_, pair.distorted, block, decoded.of[kY]);
    }
    const Colours& rgb = scale == 0 ? decoded : level(scale, x, y);
    convert(rgb, block, xyb);
    if (scale + 1 < settings_.scales) halve(rgb, block, level(scale + 1, x / 2, y / 2));
  }

  Settings settings_;
  AlignedBuffer<Lines> rows_;
  AlignedBuffer<Columns> columns_;
  std::vector<AlignedBuffer<Colours>> levels_;  // from scale 1 on
};

std::unique_ptr<HostKernel> make_kernel(const Settings& settings) {
  return std::make_unique<Kernel>(settings);
}

}  // namespace
}  // namespace twinproof::video::ssimulacra2::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video::ssimulacra2 {

HWY_EXPORT(make_kernel);

std::unique_ptr<HostKernel> make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_kernel)(settings);
}

}  // namespace twinproof::video::ssimulacra2
#endif
