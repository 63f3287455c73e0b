// One pass over both planes, bound by memory.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/psnr/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/psnr/formulas.h"
#include "kernels/video/metrics/psnr/psnr.h"
#include "kernels/video/simd/lanes-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using psnr::Measure;

/// A tile's row of 16-bit terms must fit 32-bit lanes.
constexpr Size kTile{16384, 64};

// Each of these four adds up one term of every lane that it is given. A NEON vector is not zeroed by `{}`.

struct Values {
  U32 sum = hn::Zero(u32);

  HWY_INLINE void add(U16 x) {
    const U32 pairs = hn::BitCast(u32, x);
    sum = hn::Add(sum, hn::Add(hn::And(pairs, hn::Set(u32, 0xFFFF)), hn::ShiftRight<16>(pairs)));
  }
  HWY_INLINE Sum result() const { return total(sum); }
};

/// For int16 lanes within ±255.
struct SmallSquares {
  I32 sum = hn::Zero(i32);

  HWY_INLINE void add(U16 x) { sum = hn::Add(sum, weigh_pairs(x, x)); }
  HWY_INLINE Sum result() const { return total(hn::BitCast(u32, sum)); }
};

struct ExactSquares {
  Values low;
  Values high;

  HWY_INLINE void add(U16 x) {
    low.add(hn::Mul(x, x));
    high.add(hn::MulHigh(x, x));
  }
  HWY_INLINE Sum result() const { return low.result() + (high.result() << 16); }
};

/// psnr::float_square, which does not fit a signed lane, as two halves.
struct FloatSquares {
  I32 low = hn::Zero(i32);
  I32 high = hn::Zero(i32);

  HWY_INLINE void add(U16 x) {
    const U32 pairs = hn::BitCast(u32, x);
    add_half(hn::And(pairs, hn::Set(u32, 0xFFFF)));
    add_half(hn::ShiftRight<16>(pairs));
  }
  HWY_INLINE void add_half(U32 x) {
    const F32 real = hn::ConvertTo(f32, hn::BitCast(i32, x));
    const F32 square = hn::Mul(real, real);
    const I32 top = hn::ConvertTo(i32, hn::Mul(square, hn::Set(f32, 0x1p-16F)));
    const F32 rest = hn::Sub(square, hn::Mul(hn::ConvertTo(f32, top), hn::Set(f32, 0x1p16F)));
    high = hn::Add(high, top);
    low = hn::Add(low, hn::ConvertTo(i32, rest));
  }
  HWY_INLINE Sum result() const {
    return total(hn::BitCast(u32, low)) + (total(hn::BitCast(u32, high)) << 16);
  }
};

template <class Sample, Measure kMeasure>
void sum_row(const Sample* reference, const Sample* distorted, int count, Sum* sums) {
  using WideSquares = std::conditional_t<kMeasure == Measure::kError, ExactSquares, FloatSquares>;
  std::conditional_t<sizeof(Sample) == 1, SmallSquares, WideSquares> squares[2] = {};
  Values values[2] = {};
  int x = 0;
  for (; x + kLanes16 <= count; x += kLanes16) {
    const U16 a = load_samples(reference + x);
    const U16 b = load_samples(distorted + x);
    if constexpr (kMeasure == Measure::kMoments) {
      values[0].add(a);
      values[1].add(b);
      squares[0].add(a);
      squares[1].add(b);
    } else if constexpr (sizeof(Sample) == 1) {
      squares[0].add(hn::Sub(a, b));
    } else {
      squares[0].add(hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a)));
    }
  }
  if constexpr (kMeasure == Measure::kMoments) {
    for (int picture = 0; picture < 2; ++picture) {
      sums[picture] += values[picture].result();
      sums[2 + picture] += squares[picture].result();
    }
  } else {
    sums[0] += squares[0].result();
  }
  for (; x < count; ++x) psnr::add_terms(kMeasure, reference[x], distorted[x], sums);
}

template <class Sample>
void sum_tile(Measure measure, const Plane& reference, const Plane& distorted, Rect tile, Sum* sums) {
  constexpr std::array kSumRow = {sum_row<Sample, Measure::kError>, sum_row<Sample, Measure::kFloatError>,
                                  sum_row<Sample, Measure::kMoments>};
  for (int y = tile.top; y < tile.bottom; ++y) {
    kSumRow[static_cast<int>(measure)](reference.row<Sample>(y) + tile.left,
                                       distorted.row<Sample>(y) + tile.left, tile.width(), sums);
  }
}

void sum_psnr(const psnr::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const auto sum = settings.format.depth == 8 ? sum_tile<uint8_t> : sum_tile<uint16_t>;
  const int count = psnr::sums_per_plane(settings.measure);
  for (int plane = 0; plane < settings.planes; ++plane) {
    const Plane& reference = frames[0].reference[plane];
    sum_tiles(whole(reference.size), kTile, sums.subspan(plane * count, count),
              [&](Rect tile, std::span<Sum> own) {
                sum(settings.measure, reference, frames[0].distorted[plane], tile, own.data());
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
