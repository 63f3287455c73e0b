// formulas.h in lanes. Each function gives the bits of the scalar one it names.
#if defined(TWINPROOF_ADM_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_ADM_FORMULAS_INL_H
#undef TWINPROOF_ADM_FORMULAS_INL_H
#else
#define TWINPROOF_ADM_FORMULAS_INL_H
#endif

#include "kernels/video/metrics/adm/formulas.h"
#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

using DetailRows = std::array<int32_t*, adm::kBands>;

/// adm::aligned for the positions from x on, as all ones or zero.
HWY_INLINE I32 aligned_lanes(const DetailRows& o, const DetailRows& t, int x) {
  const auto real = [&](const int32_t* row) HWY_ATTR { return hn::ConvertTo(f32, hn::LoadU(i32, row + x)); };
  const std::array a = {real(o[0]), real(o[1])};
  const std::array b = {real(t[0]), real(t[1])};
  const auto dot = [](const auto& p, const auto& q)
                       HWY_ATTR { return hn::MulAdd(p[0], q[0], hn::Mul(p[1], q[1])); };
  const F32 bound = hn::Mul(hn::Mul(hn::Set(f32, adm::kCosSquaredOneDegree), dot(a, a)), dot(b, b));
  const F32 margin = hn::Sub(hn::Mul(dot(a, b), hn::Abs(dot(a, b))), bound);
  if (HWY_LIKELY(
          hn::AllFalse(f32, hn::Lt(hn::Abs(margin), hn::Mul(bound, hn::Set(f32, adm::kAlignmentDoubt)))))) {
    return hn::BitCast(i32, hn::VecFromMask(f32, hn::Ge(margin, hn::Zero(f32))));
  }
  HWY_ALIGN int32_t exact[kLanes32];
  for (int i = 0; i < kLanes32; ++i) {
    exact[i] = adm::aligned<double>({o[0][x + i], o[1][x + i], 0}, {t[0][x + i], t[1][x + i], 0}) ? -1 : 0;
  }
  return hn::Load(i32, exact);
}

/// ⌊2^30 / d⌋ for d in 1 … 32768: a float quotient, mended by the quotient of its remainder.
HWY_INLINE I32 reciprocal(I32 d) {
  const F32 rough = hn::Div(hn::Set(f32, 0x1p30F), hn::ConvertTo(f32, d));
  const I32 quotient = hn::NearestInt(rough);
  const I32 remainder = hn::Sub(hn::Set(i32, 1 << 30), hn::Mul(quotient, d));
  // The half keeps the second quotient 0.5/d away from any whole number, far more than its error.
  const F32 scaled =
      hn::MulAdd(hn::ConvertTo(f32, remainder), hn::Set(f32, 0x1p-30F), hn::Set(f32, 0x1p-31F));
  return hn::Add(quotient, hn::NearestInt(hn::Floor(hn::Mul(scaled, rough))));
}

/// v where `sign` is positive or zero, else −v.
HWY_INLINE I32 signed_like(I32 v, I32 sign) {
  const I32 negative = hn::BroadcastSignBit(sign);
  return hn::Sub(hn::Xor(v, negative), negative);
}

/// adm::scaled_to_distorted. t is first cut to a little over |o|, where the ratio is 1 already, so that the
/// products fit. Where o is 0 any ratio gives 0.
template <int kScale>
HWY_INLINE I32 scaled_to_distorted(I32 o, I32 t) {
  const I32 one = hn::Set(i32, 1);
  const I32 size = hn::Max(hn::Abs(o), one);
  const I32 along = hn::Max(signed_like(t, o), hn::Zero(i32));
  U32 doubled_ratio;
  if constexpr (kScale == 0) {
    doubled_ratio =
        hn::ShiftRight<14>(hn::BitCast(u32, hn::Mul(reciprocal(size), hn::Min(along, hn::Add(size, one)))));
  } else {
    const I32 exponent = hn::ShiftRight<23>(hn::BitCast(i32, hn::ConvertTo(f32, hn::ShiftRight<15>(size))));
    const U32 excess = hn::BitCast(u32, hn::Max(hn::Sub(exponent, hn::Set(i32, 126)), hn::Zero(i32)));
    const U32 twice = hn::BitCast(u32, hn::Add(size, size));
    const U32 divisor = hn::ShiftRight<1>(hn::Add(hn::Shr(twice, excess), hn::Set(u32, 1)));
    const U32 q = hn::BitCast(u32, reciprocal(hn::BitCast(i32, divisor)));
    const U32 cut = hn::Min(hn::BitCast(u32, along), twice);
    const U64 shifts = hn::BitCast(u64, hn::Add(excess, hn::Set(u32, 14)));
    const U64 even = hn::Shr(hn::MulEven(q, cut), hn::And(shifts, hn::Set(u64, 63)));
    const U64 odd = hn::Shr(hn::MulEven(odd_lanes(q), odd_lanes(cut)), hn::ShiftRight<32>(shifts));
    doubled_ratio = hn::BitCast(u32, hn::Or(even, hn::ShiftLeft<32>(odd)));
  }
  const I32 ratio = hn::Min(round_shift<1>(hn::BitCast(i32, doubled_ratio)), hn::Set(i32, 32768));
  if constexpr (kScale == 0) {
    return round_shift<15>(hn::Mul(ratio, o));
  } else {
    return round_product<15>(ratio, o);
  }
}

/// adm::with_whole_gain. `most` is INT32_MAX / gain_limit: its product exceeds any |t|, and fits.
HWY_INLINE I32 with_whole_gain(I32 restored, I32 t, I32 gain_limit, I32 most) {
  return signed_like(hn::Min(hn::Mul(hn::Min(hn::Abs(restored), most), gain_limit), hn::Abs(t)), t);
}

/// adm::with_gain.
HWY_INLINE I32 with_gain(I32 restored, I32 t, double gain_limit) {
  const hn::Half<decltype(i32)> half;
  const auto gained = [&](auto size) HWY_ATTR {
    return hn::DemoteTo(
        half, hn::Min(hn::Mul(hn::PromoteTo(f64, size), hn::Set(f64, gain_limit)), hn::Set(f64, INT32_MAX)));
  };
  const I32 size = hn::Abs(restored);
  return signed_like(
      hn::Min(hn::Combine(i32, gained(hn::UpperHalf(half, size)), gained(hn::LowerHalf(half, size))),
              hn::Abs(t)),
      t);
}

struct WeightedLanes {
  I32 signal;
  I32 neighbour_share;
  I32 centre_share;
};

/// adm::weigh.
template <int kScale>
HWY_INLINE WeightedLanes weigh(I32 x, int32_t weight, int band) {
  if constexpr (kScale == 0) {
    const I32 product = hn::Mul(x, hn::Set(i32, weight));
    const I32 masker =
        hn::Abs(band == adm::kDiagonal ? hn::ShiftRight<17>(hn::Add(product, hn::Set(i32, 65535)))
                                       : round_shift<15>(product));
    static_assert(adm::kFirstCentreShare == 2 * adm::kFirstNeighbourShare);
    const I32 share =
        weigh_pairs(hn::BitCast(u16, masker), hn::Set(i32, adm::kFirstNeighbourShare));  // masker < 2^15
    return {hn::Abs(product), round_shift<12>(share), round_shift<11>(share)};
  } else {
    const I32 masker = hn::Abs(round_product<28>(x, hn::Set(i32, weight)));
    const auto share = [&](int32_t factor) HWY_ATTR {
      return hn::Sub(round_product<32>(masker, hn::Set(i32, factor)), hn::Set(i32, 1));
    };
    return {masker, share(adm::kNeighbourShare), share(adm::kCentreShare)};
  }
}

/// What a signal has above its threshold, as in adm::masked_term.
template <int kScale>
HWY_INLINE U32 excess(I32 signal, I32 threshold, int band) {
  if constexpr (kScale == 0) {
    const U32 scaled = hn::ShiftLeftSame(hn::BitCast(u32, threshold), adm::threshold_shift(0, band));
    return hn::Sub(hn::Max(hn::BitCast(u32, signal), scaled), scaled);
  } else {
    return hn::BitCast(u32, hn::Max(hn::Sub(signal, threshold), hn::Zero(i32)));
  }
}

/// R(((z² + square_addend) >> square_shift) · z, term_shift), summed over neighbouring lanes.
HWY_INLINE U64 cubes(U32 z, uint64_t square_addend, int square_shift, int term_shift) {
  const auto cube = [&](U32 v) HWY_ATTR {
    const U64 square =
        hn::ShiftRightSame(hn::Add(hn::MulEven(v, v), hn::Set(u64, square_addend)), square_shift);
    const U64 half = hn::Set(u64, (uint64_t{1} << term_shift) >> 1);
    return hn::ShiftRightSame(hn::Add(hn::MulEven(hn::BitCast(u32, square), v), half), term_shift);
  };
  return hn::Add(cube(z), cube(odd_lanes(z)));
}

/// adm::masked_term, from its excess on.
template <int kScale>
HWY_INLINE U64 masked_terms(U32 excess, int band, int term_shift) {
  const int shift = adm::square_shift(kScale, band);
  return cubes(excess, uint64_t{1} << (shift - 1), shift, term_shift);
}

/// adm::reference_term.
template <int kScale>
HWY_INLINE U64 reference_terms(I32 o, int term_shift) {
  const U32 size = hn::BitCast(u32, hn::Abs(o));
  if constexpr (kScale == 0) {
    const U32 square = hn::BitCast(u32, weigh_pairs(hn::BitCast(u16, size), size));  // size < 2^15
    return hn::Add(hn::MulEven(square, size), hn::MulEven(odd_lanes(square), odd_lanes(size)));
  } else {
    constexpr int kShift = adm::reference_square_shift(kScale);
    return cubes(size, uint64_t{1} << kShift, kShift, term_shift);
  }
}

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
