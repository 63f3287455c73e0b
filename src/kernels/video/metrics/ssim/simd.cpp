// Moments, both passes and the loss in one pass over a tile, through a ring of nine rows. Samples beyond the
// picture count as 0, which drops their taps.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/ssim/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/ssim/ssim.h"
#include "kernels/video/simd/lanewise-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace lanewise;
using namespace ssim;
#include "kernels/video/metrics/ssim/formulas-inl.h"

constexpr Size kTile{256, 64};
constexpr int kTaps = 2 * kRadius + 1;
constexpr int kHaloColumns = numeric::round_up(2 * kRadius, kLanes32);
constexpr int kPitch = kTile.width + kHaloColumns;

/// Lanes of unsigned arithmetic modulo 2^32, for the formulas' `Word`.
struct Word {
  U32 lanes;
};

HWY_INLINE Word operator+(Word a, Word b) { return {hn::Add(a.lanes, b.lanes)}; }
HWY_INLINE Word operator-(Word a, Word b) { return {hn::Sub(a.lanes, b.lanes)}; }
HWY_INLINE Word operator*(Word a, Word b) { return {hn::Mul(a.lanes, b.lanes)}; }
HWY_INLINE Word operator*(Word a, uint32_t b) { return {hn::Mul(a.lanes, hn::Set(u32, b))}; }
HWY_INLINE Word operator&(Word a, uint32_t b) { return {hn::And(a.lanes, hn::Set(u32, b))}; }
HWY_INLINE Word operator>>(Word a, int count) { return {hn::ShiftRightSame(a.lanes, count)}; }

HWY_INLINE Real rounded(U32 x) { return hn::ConvertTo(f32, x); }

/// A 64-bit value for each 32-bit lane, modulo 2^64.
struct Wide {
  U64 even;
  U64 odd;
};

HWY_INLINE Wide times(U32 a, U32 b) { return {hn::MulEven(a, b), hn::MulEven(odd_lanes(a), odd_lanes(b))}; }
HWY_INLINE Wide operator+(Wide a, Wide b) { return {hn::Add(a.even, b.even), hn::Add(a.odd, b.odd)}; }
HWY_INLINE Wide operator-(Wide a, Wide b) { return {hn::Sub(a.even, b.even), hn::Sub(a.odd, b.odd)}; }

HWY_INLINE Real rounded(Wide x) {
  const U32 even = hn::BitCast(u32, x.even);
  const U32 upper = hn::OddEven(hn::BitCast(u32, x.odd), odd_lanes(even));
  const U32 lower = hn::OddEven(hn::BitCast(u32, hn::ShiftLeft<32>(x.odd)), even);
  return from_halves(rounded(upper), rounded(lower));
}

/// The window's sum of a product, times `weight`.
template <class Sample>
HWY_INLINE Wide weighted(const Word* sums, Moment lower, Moment upper, U32 weight) {
  const Wide low = times(sums[lower].lanes, weight);
  if constexpr (sizeof(Sample) == 1) return low;
  const Wide high = times(sums[upper].lanes, weight);
  return low + Wide{hn::ShiftLeft<16>(high.even), hn::ShiftLeft<16>(high.odd)};
}

template <class Sample>
HWY_INLINE Statistics statistics_of(const Word* sums, U32 weight) {
  const U32 a = sums[kX].lanes;
  const U32 b = sums[kY].lanes;
  const U32 gap = hn::Sub(hn::Max(a, b), hn::Min(a, b));
  const Wide covariance = weighted<Sample>(sums, kProduct, kProductUpper, weight) - times(a, b);
  const Wide error = weighted<Sample>(sums, kSquaredError, kSquaredErrorUpper, weight) - times(gap, gap);
  return {to_real(hn::BitCast(i32, weight)),        rounded(a),    rounded(b), rounded(gap),
          rounded(error + covariance + covariance), rounded(error)};
}

/// The window's sum over vectors that start `x` into each of `lines`.
HWY_INLINE Word window_at(const std::array<const uint32_t*, kTaps>& lines, int x) {
  Word line[kTaps];
  for (int k = 0; k < kTaps; ++k) line[k] = {hn::LoadU(u32, lines[k] + x)};
  return window_sum(line + kRadius);
}

template <class Sample>
class TileSum {
 public:
  TileSum(const Settings& settings, const PicturePair& pictures, Rect tile)
      : settings_(settings),
        pictures_(pictures),
        tile_(tile),
        columns_(numeric::round_up(tile.width(), kLanes32) + kHaloColumns) {
    for (int x = 0; x < numeric::round_up(tile.width(), kLanes32); ++x)
      column_weights_[x] = x < tile.width() ? axis_weight(tile.left + x, settings.format.size.width) : 256;
  }

  void add_to(std::span<Sum> sums) {
    for (int i = 0; i < tile_.height() + 2 * kRadius; ++i) {
      const int y = tile_.top - kRadius + i;
      form_moments(y, ring_[i % kTaps]);
      if (i < 2 * kRadius) continue;
      filter(i + 1);
      add_row(axis_weight(y - kRadius, settings_.format.size.height), sums);
    }
  }

 private:
  static constexpr int kCount = kMoments<Sample>;
  using Row = uint32_t[kCount][kPitch];

  void read(const Plane& plane, int y, Sample (&to)[kPitch]) const {
    std::ranges::fill(to, 0);
    if (y < 0 || y >= plane.size.height) return;
    const int left = tile_.left - kRadius;
    const int first = std::max(left, 0);
    const auto* from = plane.row<Sample>(y);
    std::copy(from + first, from + std::min(tile_.right + kRadius, plane.size.width), to + (first - left));
  }

  void form_moments(int y, Row& to) const {
    Sample reference[kPitch];
    Sample distorted[kPitch];
    read(pictures_.reference[0], y, reference);
    read(pictures_.distorted[0], y, distorted);
    for (int x = 0; x < columns_; x += kLanes32) {
      const Word a{hn::BitCast(u32, load(reference + x).lanes)};
      const Word b{hn::BitCast(u32, load(distorted + x).lanes)};
      for (int m = 0; m < kCount; ++m) hn::Store(moment_of<Sample>(m, a, b).lanes, u32, to[m] + x);
    }
  }

  /// Both passes over the ring, whose top row is `oldest`.
  void filter(int oldest) {
    HWY_ALIGN uint32_t vertical[kPitch];
    std::array<const uint32_t*, kTaps> lines{};
    for (int m = 0; m < kCount; ++m) {
      for (int k = 0; k < kTaps; ++k) lines[k] = ring_[(oldest + k) % kTaps][m];
      for (int x = 0; x < columns_; x += kLanes32) hn::Store(window_at(lines, x).lanes, u32, vertical + x);
      for (int k = 0; k < kTaps; ++k) lines[k] = vertical + k;
      for (int x = 0; x < tile_.width(); x += kLanes32) windows_[x / kLanes32][m] = window_at(lines, x);
    }
  }

  void add_row(uint32_t row_weight, std::span<Sum> sums) const {
    U64 interior = hn::Zero(u64);
    U64 border = hn::Zero(u64);
    for (int x = 0; x < tile_.width(); x += kLanes32) {
      const U32 weight = hn::Mul(hn::Load(u32, column_weights_ + x), hn::Set(u32, row_weight));
      const Statistics window = statistics_of<Sample>(windows_[x / kLanes32], weight);
      const Integer any_loss = loss_of(window, settings_.c1, settings_.c2);
      const U32 loss = hn::BitCast(u32, choose(first_lanes(tile_.width() - x), any_loss, 0).lanes);
      const auto is_whole = hn::Eq(weight, hn::Set(u32, kWholeWeight));
      const Wide weighted_loss = times(hn::IfThenZeroElse(is_whole, weight), loss);
      interior = hn::Add(interior, add_pairs(hn::IfThenElseZero(is_whole, loss)));
      border = hn::Add(border, hn::Add(weighted_loss.even, weighted_loss.odd));
    }
    sums[kInterior] += total(interior);
    sums[kWeightedBorder] += total(border);
  }

  HWY_ALIGN Row ring_[kTaps];
  HWY_ALIGN uint32_t column_weights_[kTile.width];  // whole beyond the tile, to keep unused losses in range
  Word windows_[kTile.width / kLanes32][kCount];
  const Settings& settings_;
  const PicturePair& pictures_;
  Rect tile_;
  int columns_;
};

void sum_losses(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  with_sample_type(settings.format.depth, [&]<class Sample>(Sample) {
    sum_tiles(whole(settings.format.size), kTile, sums, [&](Rect tile, std::span<Sum> own) HWY_ATTR {
      TileSum<Sample>(settings, frames[0], tile).add_to(own);
    });
  });
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_losses);

std::unique_ptr<HostKernel> ssim::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_losses));
}

}  // namespace twinproof::video
#endif
