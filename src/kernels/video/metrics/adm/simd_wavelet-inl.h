// The SIMD twin's wavelet transform, one band row at a time, on the 16-bit pair multiplier. A 32-bit value is
// held as two 16-bit "limbs" in separate planes: its high half, and its low half with the sign bit flipped.
#if defined(TWINPROOF_ADM_WAVELET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_ADM_WAVELET_INL_H
#undef TWINPROOF_ADM_WAVELET_INL_H
#else
#define TWINPROOF_ADM_WAVELET_INL_H
#endif

#include "kernels/video/metrics/adm/formulas.h"
#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {

/// How many limbs the input of a scale has.
constexpr int input_limbs(int scale) { return scale < 2 ? 1 : 2; }

/// Four taps on two vectors of pairs for each limb, rounded by kShift.
template <adm::Filter kFilter, int kShift, size_t kLimbs>
HWY_INLINE I32 wavelet_pass(const std::array<std::array<U16, 2>, kLimbs>& pairs) {
  const auto sum = [&](int limb) HWY_ATTR {
    return hn::Add(
        weigh_pairs(pairs[limb][0], hn::Set(i32, weight_pair(adm::tap(kFilter, 0), adm::tap(kFilter, 1)))),
        weigh_pairs(pairs[limb][1], hn::Set(i32, weight_pair(adm::tap(kFilter, 2), adm::tap(kFilter, 3)))));
  };
  if constexpr (kLimbs == 1) {
    return round_shift<kShift>(sum(0));
  } else {
    // The flipped bit took 32768 from each low limb.
    constexpr int kTaps =
        adm::tap(kFilter, 0) + adm::tap(kFilter, 1) + adm::tap(kFilter, 2) + adm::tap(kFilter, 3);
    static_assert(kTaps * 32768 % (1 << kShift) == 0);
    return hn::Add(hn::Add(hn::ShiftLeft<16 - kShift>(sum(0)), hn::Set(i32, kTaps * 32768 >> kShift)),
                   round_shift<kShift>(sum(1)));
  }
}

/// One picture's input to a scale: the part `area` of a frame or of an approximation band.
struct WaveletInput {
  std::array<Source, 2> limbs;
  Rect area;
};

/// Transforms one picture's rows, from the top down.
template <int kScale>
class WaveletRows {
 public:
  /// For `width` positions, a multiple of the lanes, from column `left` on.
  WaveletRows(const WaveletInput& input, int left, int width)
      : input_(input),
        left_(2 * left - 1 - input.area.left),
        width_(width),
        span_(2 * width + kLanes16),
        memory_(static_cast<size_t>(span_) * (4 * kInputLimbs + 2 * kMiddleLimbs)) {}

  /// Writes row y of the three detail bands and, unless `approximation[0]` is null, of that band's limbs.
  void transform(int y, const std::array<int32_t*, adm::kBands>& details,
                 const std::array<uint16_t*, 2>& approximation) {
    for (int row = std::max(next_input_, 2 * y - 1); row <= 2 * y + 2; ++row) {
      for (int limb = 0; limb < kInputLimbs; ++limb) {
        input_.limbs[limb].read(row - input_.area.top, left_, span_, input_row(row, limb));
      }
    }
    next_input_ = 2 * y + 3;
    transform_vertically(y);
    for (int row = next_input_; row < next_input_ + 2; ++row) {
      for (int limb = 0; limb < kInputLimbs; ++limb)
        input_.limbs[limb].prefetch(row - input_.area.top, left_, span_);
    }
    transform_horizontally(details, approximation);
  }

 private:
  static constexpr int kInputLimbs = input_limbs(kScale);
  static constexpr int kMiddleLimbs = kScale == 0 ? 1 : 2;

  uint16_t* line(int index) { return memory_.data() + ptrdiff_t{span_} * index; }
  uint16_t* input_row(int row, int limb) { return line((row + 1) % 4 * kInputLimbs + limb); }
  uint16_t* middle_row(int filter, int limb) { return line(4 * kInputLimbs + filter * kMiddleLimbs + limb); }

  void transform_vertically(int y) {
    const uint16_t* from[kInputLimbs][4];
    for (int limb = 0; limb < kInputLimbs; ++limb) {
      for (int k = 0; k < 4; ++k) from[limb][k] = input_row(2 * y - 1 + k, limb);
    }
    const std::array to = {middle_row(adm::kLow, 0), middle_row(adm::kHigh, 0)};
    for (int x = 0, span = span_; x < span; x += kLanes16) {
      std::array<std::array<U16, 2>, kInputLimbs> even;
      std::array<std::array<U16, 2>, kInputLimbs> odd;
      for (int limb = 0; limb < kInputLimbs; ++limb) {
        for (int pair = 0; pair < 2; ++pair) {
          const U16 upper = hn::LoadU(u16, from[limb][2 * pair] + x);
          const U16 lower = hn::LoadU(u16, from[limb][2 * pair + 1] + x);
          even[limb][pair] = low_halves(upper, lower);
          odd[limb][pair] = high_halves(upper, lower);
        }
      }
      const auto store = [&](uint16_t* row, I32 a, I32 b) HWY_ATTR {
        if constexpr (kMiddleLimbs == 1) {
          hn::StoreU(low_halves(a, b), u16, row + x);
        } else {
          hn::StoreU(high_halves(a, b), u16, row + x);
          hn::StoreU(flip(low_halves(a, b)), u16, row + span + x);
        }
      };
      constexpr int kShift = adm::vertical_shift(kScale);
      store(to[adm::kLow], wavelet_pass<adm::kLow, kShift>(even), wavelet_pass<adm::kLow, kShift>(odd));
      store(to[adm::kHigh], wavelet_pass<adm::kHigh, kShift>(even), wavelet_pass<adm::kHigh, kShift>(odd));
    }
  }

  void transform_horizontally(std::array<int32_t*, adm::kBands> details,
                              std::array<uint16_t*, 2> approximation) {
    constexpr int kShift = adm::horizontal_shift(kScale);
    const hn::Rebind<uint16_t, decltype(i32)> half;
    const std::array from = {middle_row(adm::kLow, 0), middle_row(adm::kHigh, 0)};
    for (int x = 0, width = width_, span = span_; x < width; x += kLanes32) {
      const auto load = [&](adm::Filter filter) HWY_ATTR {
        std::array<std::array<U16, 2>, kMiddleLimbs> pairs;
        for (int limb = 0; limb < kMiddleLimbs; ++limb) {
          const uint16_t* at = from[filter] + (limb * span + 2 * x);
          pairs[limb] = {hn::LoadU(u16, at), hn::LoadU(u16, at + 2)};
        }
        return pairs;
      };
      const auto low = load(adm::kLow);
      const auto high = load(adm::kHigh);
      hn::StoreU(wavelet_pass<adm::kLow, kShift>(high), i32, details[0] + x);
      hn::StoreU(wavelet_pass<adm::kHigh, kShift>(low), i32, details[1] + x);
      hn::StoreU(wavelet_pass<adm::kHigh, kShift>(high), i32, details[2] + x);
      if (approximation[0] == nullptr) continue;
      const U32 value = hn::BitCast(u32, wavelet_pass<adm::kLow, kShift>(low));
      if constexpr (input_limbs(kScale + 1) == 1) {
        hn::StoreU(hn::TruncateTo(half, value), half, approximation[0] + x);
      } else {
        hn::StoreU(hn::TruncateTo(half, hn::ShiftRight<16>(value)), half, approximation[0] + x);
        hn::StoreU(hn::TruncateTo(half, hn::Xor(value, hn::Set(u32, kSignBit))), half, approximation[1] + x);
      }
    }
  }

  const WaveletInput& input_;
  int left_;  // the first input column, counted from the input's corner
  int width_;
  int span_;  // input columns
  int next_input_ = -1;
  AlignedBuffer<uint16_t> memory_;
};

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
