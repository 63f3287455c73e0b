#pragma once

#include <bit>
#include <cstdint>

#include "numeric/integer.h"

namespace twinproof::gpu {

/// IEEE binary64 in integer arithmetic, for devices that have none. It gives the hardware's bits (to nearest,
/// ties to even) while every value is zero or normal; it has no infinity, NaN, subnormal or negative zero.
class SoftDouble {
 public:
  constexpr SoftDouble() = default;

  /// For constants and kernel arguments: this one needs the host's double.
  constexpr explicit SoftDouble(double x) {
    if (x == 0) return;
    const auto bits = std::bit_cast<uint64_t>(x);
    *this = {(bits & (kLeadingOne - 1)) | kLeadingOne, static_cast<int>(bits >> 52 & 0x7FF) - 1075, x < 0};
  }

  TP_HOST_DEVICE explicit SoftDouble(int32_t x)
      : SoftDouble(rounded(static_cast<uint64_t>(numeric::magnitude<int64_t>(x)), 0, x < 0)) {}

  TP_HOST_DEVICE explicit SoftDouble(float x) {
    const auto bits = numeric::from_bits<uint32_t>(x);
    if (x != 0)
      *this = rounded((bits & 0x7FFFFF) | 0x800000, static_cast<int>(bits >> 23 & 0xFF) - 150, x < 0);
  }

  /// Toward zero; the result must fit.
  TP_HOST_DEVICE explicit operator int32_t() const {
    if (mantissa_ == 0 || exponent_ < -63) return 0;
    const auto whole = static_cast<int64_t>(mantissa_ >> -exponent_);
    return static_cast<int32_t>(negative_ ? -whole : whole);
  }

  friend TP_HOST_DEVICE SoftDouble operator+(SoftDouble a, SoftDouble b) {
    if (a.mantissa_ == 0) return b;
    if (b.mantissa_ == 0) return a;
    const bool b_is_larger =
        a.exponent_ != b.exponent_ ? a.exponent_ < b.exponent_ : a.mantissa_ < b.mantissa_;
    const SoftDouble large = b_is_larger ? b : a;
    const SoftDouble small = b_is_larger ? a : b;
    const uint64_t x = large.mantissa_ << kGuardBits;
    const uint64_t y = shift_sticky(small.mantissa_ << kGuardBits, large.exponent_ - small.exponent_);
    return rounded(a.negative_ == b.negative_ ? x + y : x - y, large.exponent_ - kGuardBits, large.negative_);
  }

  friend TP_HOST_DEVICE SoftDouble operator-(SoftDouble a, SoftDouble b) {
    b.negative_ = b.mantissa_ != 0 && !b.negative_;
    return a + b;
  }

  friend TP_HOST_DEVICE SoftDouble operator*(SoftDouble a, SoftDouble b) {
    constexpr uint64_t kLow = 0xFFFFFFFF;
    const uint64_t low = (a.mantissa_ & kLow) * (b.mantissa_ & kLow);
    const uint64_t middle =
        (a.mantissa_ >> 32) * (b.mantissa_ & kLow) + (a.mantissa_ & kLow) * (b.mantissa_ >> 32) + (low >> 32);
    const uint64_t high = (a.mantissa_ >> 32) * (b.mantissa_ >> 32);
    // The 106-bit product without its lowest 48 bits, which only need to be remembered as "some".
    const uint64_t top = (high << 16) + shift_sticky(middle, 16);
    return rounded(top | static_cast<uint64_t>((low & kLow) != 0), a.exponent_ + b.exponent_ + 48,
                   a.negative_ != b.negative_);
  }

  /// b must not be zero.
  friend TP_HOST_DEVICE SoftDouble operator/(SoftDouble a, SoftDouble b) {
    constexpr int kDigits = 57;
    uint64_t quotient = 0;
    uint64_t remainder = a.mantissa_;
    for (int i = 0; i < kDigits; ++i) {
      const bool fits = remainder >= b.mantissa_;
      quotient = quotient << 1 | static_cast<uint64_t>(fits);
      remainder = (fits ? remainder - b.mantissa_ : remainder) << 1;
    }
    return rounded(quotient | static_cast<uint64_t>(remainder != 0),
                   a.exponent_ - b.exponent_ - (kDigits - 1), a.negative_ != b.negative_);
  }

  friend TP_HOST_DEVICE bool operator<(SoftDouble a, SoftDouble b) { return (a - b).negative_; }
  friend bool operator==(SoftDouble, SoftDouble) = default;

 private:
  static constexpr uint64_t kLeadingOne = uint64_t{1} << 52;
  static constexpr int kGuardBits = 10;

  TP_HOST_DEVICE constexpr SoftDouble(uint64_t mantissa, int exponent, bool negative)
      : mantissa_(mantissa), exponent_(exponent), negative_(negative) {}

  /// x >> count, with the lowest bit set if a set bit was lost.
  static TP_HOST_DEVICE uint64_t shift_sticky(uint64_t x, int count) {
    if (count > 63) return static_cast<uint64_t>(x != 0);
    return x >> count | static_cast<uint64_t>((x & ((uint64_t{1} << count) - 1)) != 0);
  }

  /// ±digits · 2^exponent, to 53 bits.
  static TP_HOST_DEVICE SoftDouble rounded(uint64_t digits, int exponent, bool negative) {
    if (digits == 0) return {};
    const auto high = static_cast<uint32_t>(digits >> 32);
    const int excess =
        (high != 0 ? 32 + numeric::bit_count(high) : numeric::bit_count(static_cast<uint32_t>(digits))) - 53;
    if (excess <= 0) return {digits << -excess, exponent + excess, negative};
    const uint64_t half = uint64_t{1} << (excess - 1);
    const uint64_t rest = digits & (2 * half - 1);
    uint64_t kept = digits >> excess;
    kept += static_cast<uint64_t>(rest > half || (rest == half && (kept & 1) != 0));
    const int carry = static_cast<int>(kept >> 53);
    return {kept >> carry, exponent + excess + carry, negative};
  }

  // The value is ±mantissa_ · 2^exponent_, with mantissa_ in [2^52, 2^53); zero has all three at 0.
  uint64_t mantissa_ = 0;
  int exponent_ = 0;
  bool negative_ = false;
};

}  // namespace twinproof::gpu
