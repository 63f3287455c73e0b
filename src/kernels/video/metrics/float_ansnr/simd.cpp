// Both pictures are filtered and compared in one pass over a tile, through rings of rows that stay in L1.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/float_ansnr/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/float_ansnr/float_ansnr.h"
#include "kernels/video/simd/centred-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace centred;
using float_ansnr::kRadius;

#include "kernels/video/metrics/float_ansnr/formulas-inl.h"

constexpr Size kTile{480, 128};
constexpr int kPitch = kTile.width + 2 * kLanes32;

/// The last five rows of one picture, from two columns before the tile on.
class Rows {
 public:
  Rows(const Plane& plane, int depth, Rect tile)
      : source_(CentredPlane::of(plane, depth)), left_(tile.left - kRadius) {
    for (int k = -kRadius; k < kRadius; ++k) read(tile.top + k, kPitch);
  }

  void read(int y, int count) {
    HWY_ALIGN float levels[kPitch];
    read_row(source_, Border::kRepeatLast, y, left_, count, levels);
    const Real steps = 1 / source_.unit;
    for (int x = 0; x < count; x += kLanes32) store(truncated(load(levels + x) * steps), rows_[slot(y)] + x);
  }

  Integer at(int x, int y) const { return load(rows_[slot(y)] + x); }

 private:
  static constexpr int kTaps = 2 * kRadius + 1;
  static int slot(int y) { return (y + kTaps) % kTaps; }

  HWY_ALIGN int32_t rows_[kTaps][kPitch] = {};
  CentredPlane source_;
  int left_;
};

/// Adds the squares of the first `count` values to a sum's two words. The values after them are zero.
void add_squares(const int32_t* values, int count, Sum* words) {
  const hn::Repartition<uint64_t, decltype(i32)> wide;
  const hn::RebindToUnsigned<decltype(i32)> narrow;
  const auto low_bits = hn::Set(wide, UINT32_MAX);
  auto low = hn::Zero(wide);
  auto high = hn::Zero(wide);
  for (int x = 0; x < count; x += kLanes32) {
    const auto evens = hn::BitCast(narrow, hn::Abs(load(values + x).lanes));
    const auto odds = hn::BitCast(narrow, hn::ShiftRight<32>(hn::BitCast(wide, evens)));
    const auto first = hn::MulEven(evens, evens);
    const auto second = hn::MulEven(odds, odds);
    low = hn::Add(low, hn::Add(hn::And(first, low_bits), hn::And(second, low_bits)));
    high = hn::Add(high, hn::Add(hn::ShiftRight<32>(first), hn::ShiftRight<32>(second)));
  }
  words[0] += hn::GetLane(hn::SumOfLanes(wide, low));
  words[1] += hn::GetLane(hn::SumOfLanes(wide, high));
}

void sum_tile(int depth, const PicturePair& pair, Rect tile, std::span<Sum> sums) {
  Rows reference(pair.reference[0], depth, tile);
  Rows distorted(pair.distorted[0], depth, tile);
  const int count = numeric::round_up(tile.width(), kLanes32) + kLanes32;
  HWY_ALIGN int32_t blurred[kPitch], centres[kPitch], sides[kPitch], edges[kPitch], signal[kPitch],
      noise[kPitch];
  for (int y = tile.top; y < tile.bottom; ++y) {
    reference.read(y + kRadius, count);
    distorted.read(y + kRadius, count);
    for (int x = 0; x < count; x += kLanes32) {
      store(binomial(reference.at(x, y - 1), reference.at(x, y), reference.at(x, y + 1)), blurred + x);
      const ColumnSums column =
          sums_of_column(distorted.at(x, y - 2), distorted.at(x, y - 1), distorted.at(x, y),
                         distorted.at(x, y + 1), distorted.at(x, y + 2));
      store(column.at_centre, centres + x);
      store(column.beside, sides + x);
      store(column.at_edge, edges + x);
    }
    for (int x = 0; x < tile.width(); x += kLanes32) {
      const Truth is_inside = first_lanes(tile.width() - x);
      const Integer r = binomial(load(blurred + x + 1), load(blurred + x + 2), load(blurred + x + 3));
      const Integer d = load(edges + x) + load(sides + x + 1) + load(centres + x + 2) + load(sides + x + 3) +
                        load(edges + x + 4);
      store(choose(is_inside, r, Integer(0)), signal + x);
      store(choose(is_inside, noise_of(r, d), Integer(0)), noise + x);
    }
    add_squares(signal, tile.width(), &sums[float_ansnr::kSignalLow]);
    add_squares(noise, tile.width(), &sums[float_ansnr::kNoiseLow]);
  }
}

void sum_float_ansnr(const float_ansnr::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  sum_tiles(whole(settings.format.size), kTile, sums,
            [&](Rect tile, std::span<Sum> own) { sum_tile(settings.format.depth, frames[0], tile, own); });
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_float_ansnr);

std::unique_ptr<HostKernel> float_ansnr::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_float_ansnr));
}

}  // namespace twinproof::video
#endif
