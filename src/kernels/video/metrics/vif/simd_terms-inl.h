// The SIMD twin's step from one row of moments to the four sums: `add_terms` of formulas.h, in lanes.
#if defined(TWINPROOF_VIF_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_VIF_TERMS_INL_H
#undef TWINPROOF_VIF_TERMS_INL_H
#else
#define TWINPROOF_VIF_TERMS_INL_H
#endif

#include <bit>

#include "kernels/video/metrics/vif/formulas.h"
#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

/// log2(1.5 + x) on [−0.5, 0.5), lowest power first: a minimax fit, within 0.9 · 2^-23 when evaluated in
/// float, fused or not.
constexpr std::array kLog2Polynomial = {0x1.2b8034p-1F,  0x1.ec7086p-1F,  -0x1.484a8ap-2F,
                                        0x1.23e4dap-3F,  -0x1.240b32p-4F, 0x1.32e60ap-5F,
                                        -0x1.51297cp-6F, 0x1.e43eecp-7F,  -0x1.29d48ap-7F};

/// The sums of vif::integer_log over kRows rows of `count` values, a multiple of the lanes and at most 4096.
/// A gather from the 64 KiB table is slow, so the table is read only when a polynomial's guess lies too near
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

/// One row of vif::Moments in any order, and room for what is made of them. Unused lanes must hold zeros.
template <int kLength>
struct MomentRow {
  enum Kind : uint8_t { kX, kY, kXX, kYY, kXY, kKinds };

  HWY_ALIGN int32_t moments[kKinds][kLength];
  HWY_ALIGN int32_t variance_x[kLength];
  HWY_ALIGN int32_t variance_y[kLength];
  HWY_ALIGN int32_t shared[kLength];
  HWY_ALIGN double gains[kLength];
  // The arguments of the three logarithms, chosen so that a pixel without a term adds nothing.
  HWY_ALIGN int32_t reference[kLength];
  HWY_ALIGN int32_t noise[kLength];
  HWY_ALIGN int32_t noisy_signal[kLength];

  /// Separate loops keep each chain of dependent steps short enough for the processor to overlap.
  void add_terms(const vif::Settings& settings, int pixels, int count, std::span<Sum> sums) {
    const uint64_t textured = classify(count, sums);
    sums[vif::kFlatPixels] += pixels - textured;
    if (textured == 0) return;
    apply_gain(settings.gain_limit, count);
    const auto logs = sums_of_logs<3>({reference, noisy_signal, noise}, count, settings.log_table);
    sums[vif::kReferenceInformation] += logs[0] - uint64_t{vif::kLogOfNoise} * count;
    sums[vif::kKeptInformation] += logs[1] - logs[2];
  }

 private:
  static constexpr int kLanes64 = kLanes32 / 2;
  static constexpr hn::Rebind<int32_t, decltype(f64)> kHalf{};

  static HWY_INLINE F64 real(const int32_t* from) { return hn::PromoteTo(f64, hn::Load(kHalf, from)); }

  /// For one vector of pixels. It goes beside other work, which hides the divider's slowness.
  HWY_INLINE void divide(int first) {
    for (const int i : {first, first + kLanes64})
      hn::Store(hn::Div(real(shared + i), hn::Add(real(variance_x + i), hn::Set(f64, vif::kEpsilon))), f64,
                gains + i);
  }

  /// Makes the variances and the gains, sums the flat pixels' and counts the other pixels.
  uint64_t classify(int count, std::span<Sum> sums) {
    const I32 zero = hn::Zero(i32);
    const I32 noise_variance = hn::Set(i32, vif::kNoiseVariance);
    U64 flat_variance = hn::Zero(u64);
    I32 textured_count = zero;
    for (int i = 0; i < count; i += kLanes32) {
      const auto covariance = [&](Kind product, Kind a, Kind b) HWY_ATTR {
        const U32 of_means = round_product<32>(hn::BitCast(u32, hn::Load(i32, moments[a] + i)),
                                               hn::BitCast(u32, hn::Load(i32, moments[b] + i)));
        return hn::Sub(hn::Load(i32, moments[product] + i), hn::BitCast(i32, of_means));
      };
      const I32 x = covariance(kXX, kX, kX);
      const I32 y = hn::Max(covariance(kYY, kY, kY), zero);
      const I32 xy = hn::Max(covariance(kXY, kX, kY), zero);
      const Mask32 textured = hn::Gt(x, hn::Set(i32, vif::kNoiseVariance - 1));
      flat_variance = hn::Add(flat_variance, add_pairs(hn::BitCast(u32, hn::IfThenZeroElse(textured, y))));
      textured_count = hn::Sub(textured_count, hn::VecFromMask(i32, textured));
      hn::Store(hn::Add(noise_variance, hn::IfThenElseZero(textured, x)), i32, reference + i);
      hn::Store(hn::Max(x, noise_variance), i32, variance_x + i);
      hn::Store(y, i32, variance_y + i);
      // A covariance of 0 gives a gain of 0, and so no signal.
      hn::Store(hn::IfThenElseZero(hn::And(textured, hn::Gt(y, zero)), xy), i32, shared + i);
      if (i > 0) divide(i - kLanes32);
    }
    divide(count - kLanes32);
    sums[vif::kFlatVariance] += total(flat_variance);
    return total(hn::BitCast(u32, textured_count));
  }

  void apply_gain(double gain_limit, int count) {
    for (int i = 0; i < count; i += kLanes64) {
      const F64 gain = hn::Load(f64, gains + i);
      const auto residual =
          hn::DemoteTo(kHalf, hn::Sub(real(variance_y + i), hn::Mul(gain, real(shared + i))));
      const F64 limited = hn::Min(gain, hn::Set(f64, gain_limit));
      const auto signal = hn::DemoteTo(kHalf, hn::Mul(hn::Mul(limited, limited), real(variance_x + i)));
      const auto total_noise =
          hn::Add(hn::Max(residual, hn::Zero(kHalf)), hn::Set(kHalf, vif::kNoiseVariance));
      hn::Store(total_noise, kHalf, noise + i);
      hn::Store(hn::Add(total_noise, signal), kHalf, noisy_signal + i);
    }
  }
};

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
