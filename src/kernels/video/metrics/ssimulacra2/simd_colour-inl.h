// The SIMD twin's blocks, and its steps from codes to XYB and to the next scale.
#if defined(TWINPROOF_SSIMULACRA2_COLOUR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_SSIMULACRA2_COLOUR_INL_H
#undef TWINPROOF_SSIMULACRA2_COLOUR_INL_H
#else
#define TWINPROOF_SSIMULACRA2_COLOUR_INL_H
#endif

#include "kernels/video/metrics/ssimulacra2/formulas.h"
#include "kernels/video/simd/lanewise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::ssimulacra2::HWY_NAMESPACE {

using namespace video::HWY_NAMESPACE;
using namespace video::HWY_NAMESPACE::lanewise;

HWY_INLINE Integer third(Integer i) {
  const U32 x = hn::BitCast(u32, i.lanes);
  const U32 inverse = hn::Set(u32, 0x55555556);  // ⌈2^32 / 3⌉
  const U32 even = hn::BitCast(u32, hn::MulEven(x, inverse));
  const U32 odd = hn::BitCast(u32, hn::MulEven(odd_lanes(x), inverse));
  return hn::BitCast(i32, hn::OddEven(odd, odd_lanes(even)));
}

HWY_INLINE std::array<Real, 2> neighbours(const float* table, Integer i) {
  HWY_ALIGN int32_t entries[kLanes32];
  store(i, entries);
  const std::array<Integer, 2> ends = load_pairs(table, entries);
  return {with_bits(ends[0]), with_bits(ends[1])};
}

#include "kernels/video/metrics/ssimulacra2/formulas-inl.h"

constexpr int kBlock = kLanes32;

struct alignas(kBlock * sizeof(float)) Block {
  float line[kBlock][kBlock];
};

/// Of both pictures, in linear RGB or in XYB.
struct Colours {
  Block of[kSides][kChannels];
};

/// A vector of a row's codes from column x on; past the row's end they are zero.
template <class Sample>
HWY_INLINE Integer load_codes(const Plane& plane, int x, int y) {
  const Sample* from = plane.row<Sample>(y) + x;
  if (HWY_LIKELY(x + kBlock <= plane.size.width)) return load(from);
  Sample last[kBlock] = {};
  std::copy_n(from, plane.size.width - x, last);
  return load(last);
}

template <class Sample>
void decode(const Settings& settings, const Picture& picture, Rect block, Block (&rgb)[kChannels]) {
  const Conversion conversion = settings.conversion;
  const int shift_x = settings.chroma_shift_x();
  const int shift_y = settings.chroma_shift_y();
  const auto repeated = hn::IndicesFromVec(i32, hn::ShiftRightSame(hn::Iota(i32, 0), shift_x));
  for (int i = 0; i < kBlock; ++i) {
    const int y = std::min(block.top + i, block.bottom - 1);
    const auto chroma = [&](int plane) HWY_ATTR {
      return hn::TableLookupLanes(
          load_codes<Sample>(picture[plane], block.left >> shift_x, y >> shift_y).lanes, repeated);
    };
    const Colour colour =
        encoded_rgb(conversion, load_codes<Sample>(picture[0], block.left, y), chroma(1), chroma(2));
    for (int c = 0; c < kChannels; ++c) store(colour[c], rgb[c].line[i]);
  }
  // In a loop of their own, many look-ups are in flight at once.
  for (Block& channel : rgb) {
    for (float* line : channel.line) store(to_linear(conversion.curve, load(line)), line);
  }
}

/// What lies outside `block` becomes zero.
inline void convert(const Colours& rgb, Rect block, Colours& xyb) {
  for (int side = 0; side < kSides; ++side) {
    const auto& from = rgb.of[side];
    for (int i = 0; i < kBlock; ++i) {
      const Colour colour = to_xyb({load(from[0].line[i]), load(from[1].line[i]), load(from[2].line[i])});
      const Truth inside = first_lanes(i < block.height() ? block.width() : 0);
      for (int c = 0; c < kChannels; ++c)
        store(choose(inside, colour[c], Real(0.0F)), xyb.of[side][c].line[i]);
    }
  }
}

/// Writes the quarter of a block of the next scale that `block` becomes.
inline void halve(const Colours& rgb, Rect block, Colours& next) {
  const hn::Half<decltype(f32)> half;
  const Truth has_right = first_lanes(block.width() - 1);
  for (int i = 0; i < block.height(); i += 2) {
    for (int side = 0; side < kSides; ++side) {
      for (int c = 0; c < kChannels; ++c) {
        const Real top = load(rgb.of[side][c].line[i]);
        const Real bottom = load(rgb.of[side][c].line[std::min(i + 1, block.height() - 1)]);
        const Real means = cell_mean(top, choose(has_right, Real(odd_lanes(top.lanes)), top), bottom,
                                     choose(has_right, Real(odd_lanes(bottom.lanes)), bottom));
        hn::StoreU(hn::LowerHalf(half, hn::ConcatEven(f32, means.lanes, means.lanes)), half,
                   &next.of[side][c].line[(block.top + i) / 2 % kBlock][block.left / 2 % kBlock]);
      }
    }
  }
}

}  // namespace twinproof::video::ssimulacra2::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
