// Difference, both blurs and the sum in one pass over a tile, through a ring of five rows that stays in L1.
// Samples are scaled to 16 bits, so one path serves every depth.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/motion/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/motion/formulas.h"
#include "kernels/video/metrics/motion/motion.h"
#include "kernels/video/simd/lanes-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using motion::kRadius;

constexpr Size kTile{960, 128};
constexpr int kTaps = 2 * kRadius + 1;
constexpr int kRowLength = kTile.width + 2 * kLanes32;

/// motion::blur of five vectors.
HWY_INLINE I32 blur(const std::array<const int32_t*, kTaps>& taps, int x) {
  const auto at = [&](int k) HWY_ATTR { return hn::LoadU(i32, taps[k] + x); };
  const I32 outer = hn::Mul(hn::Add(at(0), at(4)), hn::Set(i32, motion::kOuterTap));
  const I32 inner = hn::Mul(hn::Add(at(1), at(3)), hn::Set(i32, motion::kInnerTap / 2));
  const I32 centre = hn::Mul(at(2), hn::Set(i32, motion::kCentreTap / 2));
  return round_shift<15>(hn::Add(hn::ShiftRight<1>(outer), hn::Add(inner, centre)));
}

void subtract_row(const Source& earlier, const Source& current, int y, int left, int count, int32_t* to) {
  HWY_ALIGN uint16_t a[kRowLength];
  HWY_ALIGN uint16_t b[kRowLength];
  earlier.prefetch(y + 4, left, count);
  current.prefetch(y + 4, left, count);
  earlier.read(y, left, count, a);
  current.read(y, left, count, b);
  const hn::Rebind<uint16_t, decltype(i32)> half;
  for (int x = 0; x < count; x += kLanes32) {
    hn::Store(hn::Sub(hn::PromoteTo(i32, hn::Load(half, a + x)), hn::PromoteTo(i32, hn::Load(half, b + x))),
              i32, to + x);
  }
}

uint64_t tile_motion(const Source& earlier, const Source& current, Rect tile) {
  HWY_ALIGN int32_t ring[kTaps][kRowLength];
  HWY_ALIGN int32_t vertical[kRowLength];
  const int count = numeric::round_up(tile.width(), kLanes32) + numeric::round_up(2 * kRadius, kLanes32);
  uint64_t sum = 0;
  for (int i = 0; i < tile.height() + 2 * kRadius; ++i) {
    subtract_row(earlier, current, tile.top - kRadius + i, tile.left - kRadius, count, ring[i % kTaps]);
    if (i < 2 * kRadius) continue;

    std::array<const int32_t*, kTaps> rows;
    for (int k = 0; k < kTaps; ++k) rows[k] = ring[(i + 1 + k) % kTaps];
    for (int x = 0; x < count; x += kLanes32) hn::Store(blur(rows, x), i32, vertical + x);

    const std::array<const int32_t*, kTaps> columns = {vertical, vertical + 1, vertical + 2, vertical + 3,
                                                       vertical + 4};
    I32 row = hn::Zero(i32);
    int x = 0;
    for (; x + kLanes32 < tile.width(); x += kLanes32) row = hn::Add(row, hn::Abs(blur(columns, x)));
    row = hn::Add(row, hn::IfThenElseZero(hn::FirstN(i32, tile.width() - x), hn::Abs(blur(columns, x))));
    sum += total(hn::BitCast(u32, row));
  }
  return sum;
}

void sum_motion(const motion::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const Source earlier = Source::of(frames[settings.lag].reference[0], settings.format.depth);
  const Source current = Source::of(frames[0].reference[0], settings.format.depth);
  sum_tiles(whole(settings.format.size), kTile, sums,
            [&](Rect tile, std::span<Sum> own) { own[0] = tile_motion(earlier, current, tile); });
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_motion);

std::unique_ptr<HostKernel> motion::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_motion));
}

}  // namespace twinproof::video
#endif
