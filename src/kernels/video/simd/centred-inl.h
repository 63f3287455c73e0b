// The SIMD twins read a CentredPlane with these. Highway includes this once for each instruction set.
#if defined(TWINPROOF_CENTRED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_CENTRED_INL_H
#undef TWINPROOF_CENTRED_INL_H
#else
#define TWINPROOF_CENTRED_INL_H
#endif

#include "kernels/video/core/centred.h"
#include "kernels/video/simd/lanewise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE::centred {

using namespace lanewise;

template <class Sample>
void read_as(const CentredPlane& source, Border border, int y, int left, int count, float* HWY_RESTRICT to) {
  const int width = source.plane.size.width;
  const auto* row = source.plane.row<Sample>(mirror(y, source.plane.size.height, border));
  const auto one_by_one = [&](int from, int end) {
    for (int x = from; x < end; ++x) to[x - left] = source.level(row[mirror(x, width, border)]);
  };
  const int first = std::max(left, 0);
  const int last = std::min(left + count, width) - kLanes32;
  if (last < first) return one_by_one(left, left + count);
  const Real unit = source.unit;
  const auto convert = [&](int x) HWY_ATTR {
    if constexpr (std::is_same_v<Sample, float>) {
      store(load(row + x), to + (x - left));
    } else {
      store(to_real(load(row + x)) * unit - CentredPlane::kMidGrey, to + (x - left));
    }
  };
  for (int x = first; x < last; x += kLanes32) convert(x);
  convert(last);
  one_by_one(left, first);
  one_by_one(last + kLanes32, left + count);
}

/// Writes `count` levels of row y from column `left` on. Both may lie outside the plane, which is never read
/// beyond its ends.
inline void read_row(const CentredPlane& source, Border border, int y, int left, int count, float* to) {
  constexpr int kRowsAhead = 4;
  Source{source.plane, source.sample_bytes}.prefetch(y + kRowsAhead, left, count);
  if (source.sample_bytes == 1) return read_as<uint8_t>(source, border, y, left, count, to);
  if (source.sample_bytes == 2) return read_as<uint16_t>(source, border, y, left, count, to);
  read_as<float>(source, border, y, left, count, to);
}

/// Returns every second value of two vectors that lie side by side.
HWY_INLINE Real evens(Real first, Real second) { return hn::ConcatEven(f32, second.lanes, first.lanes); }
HWY_INLINE Real odds(Real first, Real second) { return hn::ConcatOdd(f32, second.lanes, first.lanes); }

/// The sum must fit 32 bits.
HWY_INLINE int64_t lane_sum(Integer x) { return hn::GetLane(hn::SumOfLanes(i32, x.lanes)); }

}  // namespace twinproof::video::HWY_NAMESPACE::centred
HWY_AFTER_NAMESPACE();

#endif
