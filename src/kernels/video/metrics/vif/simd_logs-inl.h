// `sums_of_logs` gives the sums of vif::integer_log over kRows rows of `count` values, a multiple of the
// lanes and at most 4096. A gather from the 64 KiB table would be slow.
#if defined(TWINPROOF_VIF_LOGS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_VIF_LOGS_INL_H
#undef TWINPROOF_VIF_LOGS_INL_H
#else
#define TWINPROOF_VIF_LOGS_INL_H
#endif

#include <bit>

#include "kernels/video/metrics/vif/formulas.h"
#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// A parabola for each 1,024 entries of the table, in 256 times the place among them, lowest power first. Its
/// whole part is every entry exactly. Each is a linear program's widest-margin fit, moved by a few last
/// places until that held for fused float arithmetic.
HWY_ALIGN constexpr float kLogParabolas[3][32] = {
    {0x1.013932p-1F,  0x1.6dace8p+6F,  0x1.6740cp+7F,   0x1.094572p+8F,  0x1.5c8008p+8F,  0x1.ad75c6p+8F,
     0x1.fc445ep+8F,  0x1.2480dp+9F,   0x1.49e782p+9F,  0x1.6e625ap+9F,  0x1.91fafp+9F,   0x1.b4bf2ap+9F,
     0x1.d6b658p+9F,  0x1.f7e91p+9F,   0x1.0c300ep+10F, 0x1.1c131cp+10F, 0x1.2ba046p+10F, 0x1.3adb7ap+10F,
     0x1.49c794p+10F, 0x1.58685ep+10F, 0x1.66c026p+10F, 0x1.74d1eep+10F, 0x1.82a0fap+10F, 0x1.902eaap+10F,
     0x1.9d7dfep+10F, 0x1.aa908cp+10F, 0x1.b768e4p+10F, 0x1.c40a62p+10F, 0x1.d073ecp+10F, 0x1.dca972p+10F,
     0x1.e8ac78p+10F, 0x1.f47e32p+10F},
    {0x1.714a36p-12F, 0x1.661aap-12F,  0x1.5b83a8p-12F, 0x1.51a6c2p-12F, 0x1.486a98p-12F, 0x1.3f69ecp-12F,
     0x1.36de32p-12F, 0x1.2effccp-12F, 0x1.276f28p-12F, 0x1.201726p-12F, 0x1.197ff2p-12F, 0x1.12cc2p-12F,
     0x1.0c790cp-12F, 0x1.068d6cp-12F, 0x1.00fe54p-12F, 0x1.f6ec32p-13F, 0x1.ec688cp-13F, 0x1.e243aap-13F,
     0x1.d8bc42p-13F, 0x1.cf5278p-13F, 0x1.c6860ap-13F, 0x1.be07bp-13F,  0x1.b59048p-13F, 0x1.adaeb4p-13F,
     0x1.a5eca6p-13F, 0x1.9eb9bap-13F, 0x1.97b0f8p-13F, 0x1.905ad4p-13F, 0x1.89fb28p-13F, 0x1.83ad4ap-13F,
     0x1.7d4006p-13F, 0x1.7729bp-13F},
    {-0x1.68cc56p-36F, -0x1.5201b6p-36F, -0x1.3ab93ep-36F, -0x1.2da7a2p-36F, -0x1.287c08p-36F,
     -0x1.0eaf2cp-36F, -0x1.f6e8b4p-37F, -0x1.e6e468p-37F, -0x1.ccf7cap-37F, -0x1.9d2234p-37F,
     -0x1.b1f93cp-37F, -0x1.8eaca8p-37F, -0x1.7287f2p-37F, -0x1.683006p-37F, -0x1.689bfp-37F,
     -0x1.519fc4p-37F, -0x1.41c776p-37F, -0x1.2dd70ep-37F, -0x1.2a74a4p-37F, -0x1.15dbdcp-37F,
     -0x1.12b154p-37F, -0x1.0bdc08p-37F, -0x1.efce28p-38F, -0x1.e9c10ep-38F, -0x1.c8fdc2p-38F,
     -0x1.d1e308p-38F, -0x1.c5acd8p-38F, -0x1.90a84ap-38F, -0x1.a17b2p-38F,  -0x1.aff07ep-38F,
     -0x1.83bb12p-38F, -0x1.78bd22p-38F}};

template <size_t kRows>
HWY_INLINE std::array<uint64_t, kRows> sums_of_logs(std::array<const int32_t*, kRows> rows, int count,
                                                    const uint16_t* /*table*/) {
  constexpr int kBias = 127;
  std::array<uint64_t, kRows> totals{};
  for (size_t r = 0; r < kRows; ++r) {
    I32 fractions = hn::Zero(i32);
    I32 exponents = hn::Zero(i32);
    for (int i = 0; i < count; i += kLanes32) {
      const I32 bits =
          hn::BitCast(i32, F32{_mm512_maskz_cvt_roundepu32_ps(0xFFFF, hn::LoadU(i32, rows[r] + i).raw,
                                                              _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC)});
      const auto coefficient = [piece = hn::ShiftRight<18>(bits)](int power) HWY_ATTR {
        return F32{_mm512_permutex2var_ps(hn::Load(f32, kLogParabolas[power]).raw, piece.raw,
                                          hn::Load(f32, kLogParabolas[power] + kLanes32).raw)};
      };
      const F32 x = hn::ConvertTo(f32, hn::And(bits, hn::Set(i32, 0x3FF00)));
      const F32 log = hn::MulAdd(hn::MulAdd(coefficient(2), x, coefficient(1)), x, coefficient(0));
      fractions = hn::Add(fractions, I32{_mm512_maskz_cvttps_epi32(0xFFFF, log.raw)});
      exponents = hn::Add(exponents, hn::ShiftRight<23>(bits));
    }
    const I32 whole =
        hn::Mul(hn::Sub(exponents, hn::Set(i32, kBias * count / kLanes32)), hn::Set(i32, vif::kLogUnit));
    totals[r] = total(hn::BitCast(u32, hn::Add(whole, fractions)));
  }
  return totals;
}

#else

/// log2(1.5 + x) on [−0.5, 0.5), lowest power first: a minimax fit, within 0.9 · 2^-23 when evaluated in
/// float, fused or not.
constexpr std::array kLog2Polynomial = {0x1.2b8034p-1F,  0x1.ec7086p-1F,  -0x1.484a8ap-2F,
                                        0x1.23e4dap-3F,  -0x1.240b32p-4F, 0x1.32e60ap-5F,
                                        -0x1.51297cp-6F, 0x1.e43eecp-7F,  -0x1.29d48ap-7F};

/// The table is read only when a polynomial's guess lies too near
/// a rounding step. The rows go side by side to hide the polynomial's latency.
template <size_t kRows>
HWY_INLINE std::array<uint64_t, kRows> sums_of_logs(std::array<const int32_t*, kRows> rows, int count,
                                                    const uint16_t* table) {
  // A guess is the float 1 + log2(mantissa) + half a step. Its last place is 1/4096 of the table's step, and
  // within kDoubt of those from a step's edge it is not trusted.
  constexpr int kFractionBits = 12;
  constexpr int kDoubt = 2;
  constexpr float kConstant = kLog2Polynomial[0] + (1 + (2048 + 4 + kDoubt) * 0x1p-23F);
  constexpr int32_t kOne = 0x3F800000;
  std::array<U32, kRows> sums;
  for (U32& sum : sums) sum = hn::Zero(u32);
  std::array<uint64_t, kRows> totals{};
  for (int i = 0; i < count; i += kLanes32) {
    std::array<I32, kRows> bits;
    std::array<F32, kRows> x;
    std::array<F32, kRows> guess;
    for (size_t r = 0; r < kRows; ++r) {
      const I32 u = hn::LoadU(i32, rows[r] + i);
      // With its 17th digit cleared, u cannot round up into its leading 16 on its way to a float.
      bits[r] = hn::BitCast(i32, hn::ConvertTo(f32, hn::AndNot(hn::ShiftRight<16>(u), u)));
      x[r] = hn::Sub(hn::BitCast(f32, hn::OrAnd(hn::Set(i32, kOne), bits[r], hn::Set(i32, 0x007FFF00))),
                     hn::Set(f32, 1.5F));
      guess[r] = hn::Set(f32, kLog2Polynomial.back());
    }
#pragma GCC unroll 8
    for (int k = kLog2Polynomial.size() - 2; k >= 0; --k) {
      const F32 coefficient = hn::Set(f32, k == 0 ? kConstant : kLog2Polynomial[k]);
      for (size_t r = 0; r < kRows; ++r) guess[r] = pinned(hn::MulAdd(guess[r], x[r], coefficient));
    }
    const I32 step_mask = hn::Set(i32, (1 << kFractionBits) - 2 * kDoubt);
    I32 clearance = step_mask;
    for (const F32 g : guess) clearance = hn::Min(clearance, hn::And(hn::BitCast(i32, g), step_mask));
    std::array<I32, kRows> logs;
    for (size_t r = 0; r < kRows; ++r) {
      const I32 exponent = hn::Sub(hn::And(bits[r], hn::Set(i32, 0x7F800000)), hn::Set(i32, 2 * kOne));
      logs[r] = hn::ShiftRight<kFractionBits>(hn::Add(hn::BitCast(i32, guess[r]), exponent));
    }
    if (HWY_UNLIKELY(!hn::AllFalse(i32, hn::Eq(clearance, hn::Zero(i32))))) {
      for (size_t r = 0; r < kRows; ++r) {
        const Mask32 doubtful = hn::Eq(hn::And(hn::BitCast(i32, guess[r]), step_mask), hn::Zero(i32));
        logs[r] = hn::IfThenZeroElse(doubtful, logs[r]);
        uint64_t lanes = 0;
        hn::StoreMaskBits(i32, doubtful, reinterpret_cast<uint8_t*>(&lanes));
        for (; lanes != 0; lanes &= lanes - 1)
          totals[r] += vif::integer_log(static_cast<uint32_t>(rows[r][i + std::countr_zero(lanes)]), table);
      }
    }
    for (size_t r = 0; r < kRows; ++r) sums[r] = hn::Add(sums[r], hn::BitCast(u32, logs[r]));
  }
  for (size_t r = 0; r < kRows; ++r) totals[r] += total(sums[r]);
  return totals;
}

#endif

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
