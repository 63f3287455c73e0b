// This is numeric/lanewise.h on vectors, with the same names, and in each lane the same bits.
#if defined(TWINPROOF_LANEWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_LANEWISE_INL_H
#undef TWINPROOF_LANEWISE_INL_H
#else
#define TWINPROOF_LANEWISE_INL_H
#endif

#include <array>

#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE::lanewise {

// A constant in a formula stands for itself in every lane, so the constructors convert.
// NOLINTBEGIN(google-explicit-constructor)
struct Real {
  F32 lanes;

  Real() = default;
  HWY_INLINE Real(F32 v) : lanes(v) {}
  HWY_INLINE Real(float x) : lanes(hn::Set(f32, x)) {}
};

struct Integer {
  I32 lanes;

  Integer() = default;
  HWY_INLINE Integer(I32 v) : lanes(v) {}
  HWY_INLINE Integer(int32_t x) : lanes(hn::Set(i32, x)) {}
};
// NOLINTEND(google-explicit-constructor)

struct Truth {
  hn::Mask<decltype(f32)> lanes;
};

HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Real operator/(Real a, Real b) { return hn::Div(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real x) { return hn::Xor(x.lanes, hn::SignBit(f32)); }
HWY_INLINE Truth operator<(Real a, Real b) { return {hn::Lt(a.lanes, b.lanes)}; }
HWY_INLINE Truth operator<=(Real a, Real b) { return {hn::Le(a.lanes, b.lanes)}; }
HWY_INLINE Truth operator>(Real a, Real b) { return b < a; }
HWY_INLINE Truth operator>=(Real a, Real b) { return b <= a; }
HWY_INLINE Truth operator==(Real a, Real b) { return {hn::Eq(a.lanes, b.lanes)}; }

HWY_INLINE Integer operator+(Integer a, Integer b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Integer operator-(Integer a, Integer b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Integer operator*(Integer a, Integer b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Integer operator&(Integer a, Integer b) { return hn::And(a.lanes, b.lanes); }
HWY_INLINE Integer operator|(Integer a, Integer b) { return hn::Or(a.lanes, b.lanes); }
HWY_INLINE Integer operator^(Integer a, Integer b) { return hn::Xor(a.lanes, b.lanes); }
HWY_INLINE Integer operator<<(Integer x, int count) { return hn::ShiftLeftSame(x.lanes, count); }
HWY_INLINE Integer operator>>(Integer x, int count) { return hn::ShiftRightSame(x.lanes, count); }
HWY_INLINE Integer operator-(Integer x) { return hn::Neg(x.lanes); }
HWY_INLINE Truth operator<(Integer a, Integer b) { return {hn::RebindMask(f32, hn::Lt(a.lanes, b.lanes))}; }
HWY_INLINE Truth operator>(Integer a, Integer b) { return b < a; }
HWY_INLINE Truth operator==(Integer a, Integer b) { return {hn::RebindMask(f32, hn::Eq(a.lanes, b.lanes))}; }

HWY_INLINE Truth operator!(Truth x) { return {hn::Not(x.lanes)}; }
HWY_INLINE Truth both(Truth a, Truth b) { return {hn::And(a.lanes, b.lanes)}; }
HWY_INLINE Truth either(Truth a, Truth b) { return {hn::Or(a.lanes, b.lanes)}; }

HWY_INLINE Real choose(Truth first, Real a, Real b) { return hn::IfThenElse(first.lanes, a.lanes, b.lanes); }
HWY_INLINE Integer choose(Truth first, Integer a, Integer b) {
  return hn::IfThenElse(hn::RebindMask(i32, first.lanes), a.lanes, b.lanes);
}

#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_EMU128
/// Highway's MulAdd rounds twice here. This is out of line, since it is slow and long filters repeat it.
inline HWY_NOINLINE Real fused(Real a, Real b, Real c) {
  std::array<std::array<float, kLanes32>, 3> lanes{};
  hn::StoreU(a.lanes, f32, lanes[0].data());
  hn::StoreU(b.lanes, f32, lanes[1].data());
  hn::StoreU(c.lanes, f32, lanes[2].data());
  for (int i = 0; i < kLanes32; ++i) lanes[0][i] = __builtin_fmaf(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(f32, lanes[0].data());
}
#else
HWY_INLINE Real fused(Real a, Real b, Real c) { return hn::MulAdd(a.lanes, b.lanes, c.lanes); }
#endif

HWY_INLINE Real root(Real x) { return hn::Sqrt(x.lanes); }
HWY_INLINE Real absolute(Real x) { return hn::AndNot(hn::SignBit(f32), x.lanes); }

#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
HWY_INLINE Real smaller(Real a, Real b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Real larger(Real a, Real b) { return hn::Max(a.lanes, b.lanes); }
#else  // other targets' Min and Max have rules of their own for zeros and NaN
HWY_INLINE Real smaller(Real a, Real b) { return choose(a < b, a, b); }
HWY_INLINE Real larger(Real a, Real b) { return choose(a > b, a, b); }
#endif
HWY_INLINE Integer smaller(Integer a, Integer b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Integer larger(Integer a, Integer b) { return hn::Max(a.lanes, b.lanes); }

HWY_INLINE Integer nearest(Real x) { return hn::NearestInt(x.lanes); }
HWY_INLINE Integer truncated(Real x) { return hn::ConvertTo(i32, x.lanes); }
HWY_INLINE Real to_real(Integer x) { return hn::ConvertTo(f32, x.lanes); }

HWY_INLINE Integer bits_of(Real x) { return hn::BitCast(i32, x.lanes); }
HWY_INLINE Real with_bits(Integer x) { return hn::BitCast(f32, x.lanes); }

HWY_INLINE Real look_up(const float* table, Integer index) {
  return hn::GatherIndex(f32, table, index.lanes);
}

// Only a SIMD twin needs the following loads and stores.

HWY_INLINE Real load(const float* from) { return hn::LoadU(f32, from); }
HWY_INLINE Integer load(const int32_t* from) { return hn::LoadU(i32, from); }
template <class Sample>
  requires std::is_unsigned_v<Sample>
HWY_INLINE Integer load(const Sample* from) {
  return hn::PromoteTo(i32, hn::LoadU(hn::Rebind<Sample, decltype(i32)>(), from));
}
HWY_INLINE void store(Real x, float* to) { hn::StoreU(x.lanes, f32, to); }
HWY_INLINE void store(Integer x, int32_t* to) { hn::StoreU(x.lanes, i32, to); }

/// Returns a vector whose k-th run of kPiece lanes is loaded from `address_of(k)`.
template <int kPiece, class D, class Address>
HWY_INLINE hn::Vec<D> load_pieces(D d, Address address_of, int first = 0) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(D())) / kPiece;
  if constexpr (kCount == 1) {
    return hn::LoadU(d, address_of(first));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pieces<kPiece>(half, address_of, first + kCount / 2),
                       load_pieces<kPiece>(half, address_of, first));
  }
}

/// Lane i gets the two 32-bit words that start at `from[offsets[i]]`. Plain loads beat two gathers.
template <class T>
HWY_INLINE std::array<Integer, 2> load_pairs(const T* from, const int32_t* offsets) {
  const hn::ScalableTag<uint8_t> bytes;
  const auto address_of = [&](int i) { return reinterpret_cast<const uint8_t*>(from + offsets[i]); };
  const I32 low = hn::BitCast(i32, load_pieces<8>(bytes, address_of));
  const I32 high = hn::BitCast(i32, load_pieces<8>(bytes, address_of, kLanes32 / 2));
  return {hn::ConcatEven(i32, high, low), hn::ConcatOdd(i32, high, low)};
}

/// The result is true in the first `count` lanes.
HWY_INLINE Truth first_lanes(int count) { return {hn::FirstN(f32, std::clamp(count, 0, kLanes32))}; }

}  // namespace twinproof::video::HWY_NAMESPACE::lanewise
HWY_AFTER_NAMESPACE();

#endif
