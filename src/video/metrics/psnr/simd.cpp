// One pass over both planes, bound by memory.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "video/metrics/psnr/simd.cpp"
#include <hwy/foreach_target.h>

#include "video/metrics/psnr/formulas.h"
#include "video/metrics/psnr/psnr.h"
#include "video/simd/lanes-inl.h"
#include "video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

/// A tile's row of 8-bit errors must fit 32-bit lanes.
constexpr Size kTile{16384, 64};

template <class Sample>
uint64_t row_error(const Sample* reference, const Sample* distorted, int count) {
  I32 narrow = hn::Zero(i32);
  U64 wide = hn::Zero(u64);
  int x = 0;
  for (; x + kLanes16 <= count; x += kLanes16) {
    const U16 a = load_samples(reference + x);
    const U16 b = load_samples(distorted + x);
    if constexpr (sizeof(Sample) == 1) {
      narrow = hn::Add(narrow, weigh_pairs(hn::Sub(a, b), hn::Sub(a, b)));
    } else {
      const U16 distance = hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a));
      const U16 low = hn::Mul(distance, distance);
      const U16 high = hn::MulHigh(distance, distance);
      wide = hn::Add(wide, hn::Add(add_pairs(hn::BitCast(u32, low_halves(low, high))),
                                   add_pairs(hn::BitCast(u32, high_halves(low, high)))));
    }
  }
  uint64_t error = total(hn::Add(wide, add_pairs(hn::BitCast(u32, narrow))));
  for (; x < count; ++x) error += psnr::squared_error(reference[x], distorted[x]);
  return error;
}

template <class Sample>
uint64_t tile_error(const Plane& reference, const Plane& distorted, Rect tile) {
  uint64_t error = 0;
  for (int y = tile.top; y < tile.bottom; ++y) {
    error +=
        row_error(reference.row<Sample>(y) + tile.left, distorted.row<Sample>(y) + tile.left, tile.width());
  }
  return error;
}

void sum_psnr(const psnr::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const auto error = settings.format.depth == 8 ? tile_error<uint8_t> : tile_error<uint16_t>;
  for (int plane = 0; plane < settings.planes; ++plane) {
    const Plane& reference = frames[0].reference[plane];
    sum_tiles(whole(reference.size), kTile, sums.subspan(plane, 1), [&](Rect tile, std::span<Sum> own) {
      own[0] = error(reference, frames[0].distorted[plane], tile);
    });
  }
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_psnr);

std::unique_ptr<HostKernel> psnr::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_psnr));
}

}  // namespace twinproof::video
#endif
