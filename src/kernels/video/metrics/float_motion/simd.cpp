// Both frames are blurred, halved and compared in one pass over a tile, through rings of rows that stay in
// L1.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/float_motion/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/float_motion/formulas.h"
#include "kernels/video/simd/centred-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace centred;
using float_motion::half_of;
using float_motion::kFractionBits;
using float_motion::kLargestRadius;

#include "kernels/video/core/limbs-inl.h"
#include "kernels/video/metrics/float_motion/formulas-inl.h"

constexpr Size kTile{480, 128};
static_assert(kTile.width % 2 == 0 && kTile.height % 2 == 0 && kTile.width < 1 << (31 - kLimbBits));

/// One frame's blurred rows, top down. They start a column before the tile, which halving may read.
class BlurredRows {
 public:
  BlurredRows(const CentredPlane& source, const float_motion::Taps& taps, Rect tile)
      : source_(source),
        taps_(taps),
        left_(tile.left - 1),
        count_(numeric::round_up(tile.width() + 1, kLanes32)) {
    for (int k = -kLargestRadius; k < kLargestRadius; ++k) read(tile.top - 1 + k);
    advance_to(tile.top - 1);
  }

  void advance_to(int y) {
    read(y + kLargestRadius);
    const std::array<Real, 3> taps = {taps_[0], taps_[1], taps_[2]};
    const float* rows[kTaps];
    for (int k = 0; k < kTaps; ++k) rows[k] = inputs_[slot(y - kLargestRadius + k)];
    for (int x = 0, end = count_ + kLanes32; x < end; x += kLanes32) {
      store(blur(taps, load(rows[0] + x), load(rows[1] + x), load(rows[2] + x), load(rows[3] + x),
                 load(rows[4] + x)),
            vertical_ + x);
    }
    float* to = blurred_[(y + kKept) % kKept];
    for (int x = 0, end = count_; x < end; x += kLanes32) {
      const float* v = vertical_ + x;
      store(blur(taps, load(v), load(v + 1), load(v + 2), load(v + 3), load(v + 4)), to + x);
    }
  }

  /// One of the last two rows, at the tile's first column.
  const float* row(int y) const { return blurred_[(y + kKept) % kKept] + 1; }

 private:
  static constexpr int kTaps = 2 * kLargestRadius + 1;
  static constexpr int kKept = 2;
  static constexpr int kPitch = kTile.width + 2 * kLanes32;

  static int slot(int y) { return (y + kTaps) % kTaps; }

  void read(int y) {
    read_row(source_, Border::kReflect, y, left_ - kLargestRadius, count_ + kLanes32, inputs_[slot(y)]);
  }

  HWY_ALIGN float inputs_[kTaps][kPitch] = {};
  HWY_ALIGN float vertical_[kPitch] = {};
  HWY_ALIGN float blurred_[kKept][kPitch] = {};
  CentredPlane source_;
  float_motion::Taps taps_;
  int left_;
  int count_;
};

/// The sum of float_motion::fixed_difference over `count` values, of which `difference(x)` gives a vector.
template <class Difference>
HWY_INLINE Sum sum_row(int count, Difference difference) {
  Limbs sum{0, 0};
  const auto add = [&](Real term) HWY_ATTR {
    const Limbs limbs = to_limbs<kFractionBits>(absolute(term));
    sum = {sum.high + limbs.high, sum.low + limbs.low};
  };
  int x = 0;
  for (; x + kLanes32 < count; x += kLanes32) add(difference(x));
  add(choose(first_lanes(count - x), difference(x), Real(0.0F)));
  return static_cast<Sum>((lane_sum(sum.high) << (kFractionBits - kHighLimbBits)) + lane_sum(sum.low));
}

Sum sum_halved_row(const BlurredRows& previous, const BlurredRows& current, Rect tile, float step,
                   float_motion::Between down) {
  return sum_row(half_of(tile.width()), [&](int x) HWY_ATTR {
    const Integer j = hn::Iota(i32, tile.left / 2 + x);
    const Between across = half_position(j, step);
    const Truth early = across.first < j + j;
    // Each lane's sample at `first` from a row at column 2j.
    const auto pick = [&](const float* at) HWY_ATTR {
      return choose(early, evens(load(at - 1), load(at - 1 + kLanes32)),
                    evens(load(at), load(at + kLanes32)));
    };
    const auto halved = [&](const BlurredRows& rows) HWY_ATTR {
      const float* top = rows.row(down.first) + 2 * x;
      const float* bottom = rows.row(down.first + 1) + 2 * x;
      return interpolate(across.fraction, down.fraction, pick(top), pick(top + 1), pick(bottom),
                         pick(bottom + 1));
    };
    return halved(previous) - halved(current);
  });
}

void sum_tile(const float_motion::Settings& settings, const Frames& frames, int plane, Rect tile,
              std::span<Sum> sums) {
  const Size size = settings.format.plane_size(plane);
  BlurredRows previous(CentredPlane::of(frames[1].reference[plane], settings.format.depth), settings.taps,
                       tile);
  BlurredRows current(CentredPlane::of(frames[0].reference[plane], settings.format.depth), settings.taps,
                      tile);
  for (int y = tile.top; y < tile.bottom; ++y) {
    previous.advance_to(y);
    current.advance_to(y);
    const float* a = previous.row(y);
    const float* b = current.row(y);
    sums[0] += sum_row(tile.width(), [&](int x) HWY_ATTR { return load(a + x) - load(b + x); });
    if (settings.scales == 1) continue;
    const auto down = float_motion::half_position(y / 2, float_motion::half_step(size.height));
    if (down.first + 1 == y) {
      sums[1] += sum_halved_row(previous, current, tile, float_motion::half_step(size.width), down);
    }
  }
}

void sum_float_motion(const float_motion::Settings& settings, const Frames& frames, std::span<Sum> sums) {
  for (int plane = 0; plane < settings.planes; ++plane) {
    sum_tiles(whole(settings.format.plane_size(plane)), kTile,
              sums.subspan(plane * settings.scales, settings.scales),
              [&](Rect tile, std::span<Sum> own) { sum_tile(settings, frames, plane, tile, own); });
  }
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_float_motion);

std::unique_ptr<HostKernel> float_motion::make_simd(const Settings& settings) {
  return host_kernel(settings, HWY_DYNAMIC_DISPATCH(sum_float_motion));
}

}  // namespace twinproof::video
#endif
