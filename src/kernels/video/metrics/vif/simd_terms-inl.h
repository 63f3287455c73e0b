// The SIMD twin's step from one row of moments to the four sums: `add_terms` of formulas.h, in lanes.
#if defined(TWINPROOF_VIF_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_VIF_TERMS_INL_H
#undef TWINPROOF_VIF_TERMS_INL_H
#else
#define TWINPROOF_VIF_TERMS_INL_H
#endif

#include "kernels/video/metrics/vif/formulas.h"
#include "kernels/video/metrics/vif/simd_logs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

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
