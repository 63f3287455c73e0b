// The SIMD twins share these vector types and steps. Highway includes this once for each instruction set.
#if defined(TWINPROOF_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_LANES_INL_H
#undef TWINPROOF_LANES_INL_H
#else
#define TWINPROOF_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/video/core/aligned_buffer.h"
#include "kernels/video/core/picture.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<int16_t> i16;
constexpr hn::ScalableTag<uint16_t> u16;
constexpr hn::ScalableTag<int32_t> i32;
constexpr hn::ScalableTag<uint32_t> u32;
constexpr hn::ScalableTag<uint64_t> u64;
constexpr hn::ScalableTag<float> f32;
constexpr hn::ScalableTag<double> f64;

using U16 = hn::Vec<decltype(u16)>;
using I32 = hn::Vec<decltype(i32)>;
using U32 = hn::Vec<decltype(u32)>;
using U64 = hn::Vec<decltype(u64)>;
using F32 = hn::Vec<decltype(f32)>;
using F64 = hn::Vec<decltype(f64)>;
using Mask32 = hn::Mask<decltype(i32)>;

constexpr int kLanes16 = static_cast<int>(hn::MaxLanes(u16));
constexpr int kLanes32 = static_cast<int>(hn::MaxLanes(u32));

/// Flipping this bit turns a uint16_t x into the int16_t x − 32768, which the pair multiplier can take.
constexpr uint16_t kSignBit = 0x8000;

HWY_INLINE U16 flip(U16 limb) { return hn::Xor(limb, hn::Set(u16, kSignBit)); }
HWY_INLINE I32 flip(I32 sum) { return hn::Xor(sum, hn::Set(i32, INT32_MIN)); }

/// Makes GCC compute v here, once. In a long filter it would otherwise load each input again for every use,
/// and do all the multiplications first and spill them.
template <class V>
HWY_INLINE V pinned(V v) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  asm("" : "+v"(v.raw));
#endif
  return v;
}

/// Packs two int16 weights as one lane for `weigh_pairs`.
constexpr int32_t weight_pair(int first, int second) {
  return static_cast<int32_t>(static_cast<uint32_t>(second) << 16 | (static_cast<uint32_t>(first) & 0xFFFF));
}

/// Lane i is pairs[2i] · weights[2i] + pairs[2i + 1] · weights[2i + 1], all read as int16: one pmaddwd.
template <class Weights>
HWY_INLINE I32 weigh_pairs(U16 pairs, Weights weights) {
  I32 rest = hn::Zero(i32);
  const I32 sum = hn::ReorderWidenMulAccumulate(i32, hn::BitCast(i16, pairs), hn::BitCast(i16, weights),
                                                hn::Zero(i32), rest);
  return hn::RearrangeToOddPlusEven(sum, rest);
}

// With these two, rows a and b become vertical pairs for the even and for the odd columns, and 32-bit results
// for the even and the odd columns become rows of 16-bit halves again. No value leaves its 32-bit lane.

/// Each 32-bit lane holds the low half of a's lane, then the low half of b's.
template <class V>
HWY_INLINE U16 low_halves(V a, V b) {
  const U32 low = hn::And(hn::BitCast(u32, a), hn::Set(u32, 0xFFFF));
  return hn::BitCast(u16, hn::Or(low, hn::ShiftLeft<16>(hn::BitCast(u32, b))));
}

/// Each 32-bit lane holds the high half of a's lane, then the high half of b's.
template <class V>
HWY_INLINE U16 high_halves(V a, V b) {
  const U32 high = hn::AndNot(hn::Set(u32, 0xFFFF), hn::BitCast(u32, b));
  return hn::BitCast(u16, hn::Or(hn::ShiftRight<16>(hn::BitCast(u32, a)), high));
}

/// Moves the odd 32-bit lanes to where MulEven reads.
template <class V>
HWY_INLINE V odd_lanes(V v) {
  return hn::BitCast(hn::DFromV<V>(), hn::ShiftRight<32>(hn::BitCast(u64, v)));
}

template <int kShift>
HWY_INLINE I32 round_shift(I32 x) {
  return hn::ShiftRight<kShift>(hn::Add(x, hn::Set(i32, (1 << kShift) >> 1)));
}

/// Computes R(a · b, kShift) through 64 bits, for signed or unsigned lanes. The result must fit 32 bits.
template <int kShift, class V>
HWY_INLINE V round_product(V a, V b) {
  const hn::DFromV<V> d;
  const U64 half = hn::Set(u64, uint64_t{1} << (kShift - 1));
  const U64 even = hn::Add(hn::BitCast(u64, hn::MulEven(a, b)), half);
  const U64 odd = hn::Add(hn::BitCast(u64, hn::MulEven(odd_lanes(a), odd_lanes(b))), half);
  return hn::OddEven(hn::BitCast(d, hn::ShiftLeft<32 - kShift>(odd)),
                     hn::BitCast(d, hn::ShiftRight<kShift>(even)));
}

/// Returns the sums of neighbouring lanes, which cannot overflow.
HWY_INLINE U64 add_pairs(U32 v) {
  const U64 pairs = hn::BitCast(u64, v);
  return hn::Add(hn::And(pairs, hn::Set(u64, 0xFFFFFFFF)), hn::ShiftRight<32>(pairs));
}

HWY_INLINE uint64_t total(U64 v) { return hn::GetLane(hn::SumOfLanes(u64, v)); }
HWY_INLINE uint64_t total(U32 v) { return total(add_pairs(v)); }

template <class Sample>
HWY_INLINE U16 load_samples(const Sample* from) {
  if constexpr (sizeof(Sample) == 1) {
    return hn::PromoteTo(u16, hn::LoadU(hn::Rebind<uint8_t, decltype(u16)>(), from));
  } else {
    return hn::LoadU(u16, from);
  }
}

/// A Source is a plane as the filters read it: 16 bits a sample, with its border.
struct Source {
  Plane plane;
  int sample_bytes = 2;
  int shift = 0;      // Samples are shifted left by this,
  uint16_t flip = 0;  // and then these bits are flipped
  Border border = Border::kReflect;

  /// Scales a picture's plane to fill 16 bits.
  static Source of(const Plane& plane, int depth, uint16_t flip = 0, Border border = Border::kReflect) {
    return {plane, depth == 8 ? 1 : 2, 16 - depth, flip, border};
  }

  /// Writes `count` samples of row y from column `left` on. Both may lie outside the plane, which is never
  /// read beyond its ends.
  void read(int y, int left, int count, uint16_t* HWY_RESTRICT to) const {
    if (sample_bytes == 1) {
      read_as<uint8_t>(y, left, count, to);
    } else {
      read_as<uint16_t>(y, left, count, to);
    }
  }

  /// Asks the cache for a row that `read` will want soon: tiles step through memory too far for the hardware
  /// to guess.
  void prefetch(int y, int left, int count) const {
    if (y >= plane.size.height) return;
    const char* row = plane.row<char>(std::max(y, 0));
    const int end = std::min(left + count, plane.size.width) * sample_bytes;
    for (int at = std::max(left, 0) * sample_bytes; at < end; at += 64) {
      __builtin_prefetch(row + at, 0, 2);
      asm volatile("");  // GCC deletes a function that does nothing but prefetch.
    }
  }

 private:
  template <class Sample>
  void read_as(int y, int left, int count, uint16_t* HWY_RESTRICT to) const {
    const int width = plane.size.width;
    const auto* row = plane.row<Sample>(mirror(y, plane.size.height, border));
    const auto one_by_one = [&](int from, int end) {
      for (int x = from; x < end; ++x)
        to[x - left] = static_cast<uint16_t>(row[mirror(x, width, border)] << shift ^ flip);
    };
    const int first = std::max(left, 0);
    const int last = std::min(left + count, width) - kLanes16;
    if (last < first) return one_by_one(left, left + count);
    const U16 flipped = hn::Set(u16, flip);
    const int by = shift;
    for (int x = first; x < last + kLanes16; x += kLanes16) {
      const int at = std::min(x, last);
      hn::StoreU(hn::Xor(hn::ShiftLeftSame(load_samples(row + at), by), flipped), u16, to + (at - left));
    }
    one_by_one(left, first);
    one_by_one(last + kLanes16, left + count);
  }
};

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
