// Each lane does a block of its own, so the transform needs no transposition and no sum crosses lanes. The
// lanes are neighbouring blocks of a row.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/psnr_hvs/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/psnr_hvs/formulas.h"
#include "kernels/video/simd/lanewise-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::psnr_hvs::HWY_NAMESPACE {
namespace {

using namespace video::HWY_NAMESPACE;
using namespace video::HWY_NAMESPACE::lanewise;

#include "kernels/video/metrics/psnr_hvs/formulas-inl.h"

constexpr Size kTile{1024, 8};  // in blocks

using Lines = std::array<Line, kBlock>;

/// The columns of the blocks that start at `lefts` in row `top`.
template <class Sample>
void load_columns(const Plane& plane, const int32_t* lefts, int top, Lines& columns) {
  constexpr int kBits = 8 * sizeof(Sample);
  constexpr int kPerWord = 32 / kBits;
  for (int y = 0; y < kBlock; ++y) {
    for (int x = 0; x < kBlock; x += 2 * kPerWord) {
      const std::array<Integer, 2> words = load_pairs(plane.row<Sample>(top + y) + x, lefts);
      for (int i = 0; i < 2 * kPerWord; ++i)
        columns[x + i][y] = words[i / kPerWord] >> (i % kPerWord * kBits) & ((1 << kBits) - 1);
    }
  }
}

/// Transforms the blocks into `rows`, and returns the strengths of their masks.
Real analyse(const Lines& columns, const Weights& weights, Lines& rows) {
  Quadrants quadrants{};
  for (int x = 0; x < kBlock; ++x) {
    add_column(quadrants, x, columns[x]);
    const Line column = transform(columns[x]);
    for (int y = 0; y < kBlock; ++y) rows[y][x] = column[y];
  }
  Real energy = 0.0F;
  for (int y = 0; y < kBlock; ++y) {
    rows[y] = transform(rows[y]);
    energy = energy + row_energy(rows[y], weights[y]);
  }
  return mask_strength(energy, quadrants);
}

void sum_tile(const Settings& settings, const PicturePair& pair, int plane, Rect tile, std::span<Sum> sums) {
  const auto load_blocks = settings.format.depth == 8 ? load_columns<uint8_t> : load_columns<uint16_t>;
  const Weights& weights = settings.weights[plane];
  U64 totals[kLimbs] = {hn::Zero(u64), hn::Zero(u64)};
  for (int y = tile.top; y < tile.bottom; ++y) {
    for (int x = tile.left; x < tile.right; x += kLanes32) {
      int32_t lefts[kLanes32];  // spare lanes repeat the last block
      store(smaller(Integer(hn::Iota(i32, x)), Integer(tile.right - 1)) * kStep, lefts);
      Lines columns;
      Lines expected;
      Lines found;
      load_blocks(pair.reference[plane], lefts, y * kStep, columns);
      const Real reference_mask = analyse(columns, weights, expected);
      load_blocks(pair.distorted[plane], lefts, y * kStep, columns);
      const Real mask = larger(reference_mask, analyse(columns, weights, found));
      Real error = 0.0F;
      for (int row = 0; row < kBlock; ++row)
        error = error + row_error(expected[row], found[row], mask, weights[row]);
      const std::array limbs =
          limbs_of(choose(first_lanes(tile.right - x), error * settings.error_scale(), Real(0.0F)));
      for (int limb = 0; limb < kLimbs; ++limb)
        totals[limb] = hn::Add(totals[limb], add_pairs(hn::BitCast(u32, limbs[limb].lanes)));
    }
  }
  for (int limb = 0; limb < kLimbs; ++limb) sums[limb] = total(totals[limb]);
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  for (int plane = 0; plane < kPlanes; ++plane) {
    sum_tiles(whole(blocks_in(settings.format.plane_size(plane))), kTile,
              sums.subspan(plane * kLimbs, kLimbs),
              [&](Rect tile, std::span<Sum> own) { sum_tile(settings, frames[0], plane, tile, own); });
  }
}

}  // namespace
}  // namespace twinproof::video::psnr_hvs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video::psnr_hvs {

HWY_EXPORT(sum_frame);

std::unique_ptr<HostKernel> make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_frame));
}

}  // namespace twinproof::video::psnr_hvs
#endif
