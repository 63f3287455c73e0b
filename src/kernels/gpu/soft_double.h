#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "numeric/integer.h"

namespace twinproof::gpu {

/// IEEE binary64 in integer arithmetic, for devices that have none. It gives the hardware's bits (to nearest,
/// ties to even) while every value is zero or normal; it has no infinity, NaN, subnormal or negative zero.
class SoftDouble {
 public:
  /// Uninitialised like a double, so that it may live in shared memory; `SoftDouble{}` is zero.
  SoftDouble() = default;

  /// For constants and kernel arguments: this one needs the host's double.
  constexpr explicit SoftDouble(double x) : SoftDouble(0, 0, false) {
    if (x == 0) return;
    const auto bits = std::bit_cast<uint64_t>(x);
    *this = {(bits & (kLeadingOne - 1)) | kLeadingOne, static_cast<int>(bits >> 52 & 0x7FF) - 1075, x < 0};
  }

  TP_HOST_DEVICE explicit SoftDouble(int32_t x) : SoftDouble(int64_t{x}) {}

  TP_HOST_DEVICE explicit SoftDouble(int64_t x)
      : SoftDouble(rounded(x < 0 ? 0 - static_cast<uint64_t>(x) : static_cast<uint64_t>(x), 0, x < 0)) {}

  TP_HOST_DEVICE explicit SoftDouble(float x) {
    const uint32_t bits = numeric::from_bits<uint32_t>(x) & 0x7FFFFFFF;
    const uint32_t steps = bits < 1U << 23 ? 0 : (bits >> 23) - 1;  // binades above the subnormals' spacing
    *this = rounded(bits - (steps << 23), static_cast<int>(steps) + kLeastFloatExponent, x < 0);
  }

  /// To nearest, subnormal floats included; the result must be finite.
  TP_HOST_DEVICE explicit operator float() const {
    if (mantissa_ == 0) return 0;
    const int excess = std::max(53 - 24, kLeastFloatExponent - exponent_);
    const auto steps = static_cast<uint32_t>(exponent_ + excess - kLeastFloatExponent);
    const auto digits = static_cast<uint32_t>(shift_to_nearest(mantissa_, std::min(excess, 63)));
    return numeric::from_bits<float>(static_cast<uint32_t>(negative_) << 31 | ((steps << 23) + digits));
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

  /// x must not be negative.
  friend TP_HOST_DEVICE SoftDouble sqrt(SoftDouble x) {
    constexpr int kDigits = 56;
    const int shift = 10 + (x.exponent_ & 1);  // leaves an even exponent
    uint64_t pairs = x.mantissa_ << shift;
    uint64_t root = 0;
    uint64_t remainder = 0;
    for (int i = 0; i < kDigits; ++i, pairs <<= 2) {
      remainder = remainder << 2 | pairs >> 62;
      const bool fits = remainder > 4 * root;
      if (fits) remainder -= 4 * root + 1;
      root = root << 1 | static_cast<uint64_t>(fits);
    }
    return rounded(root | static_cast<uint64_t>(remainder != 0), (x.exponent_ - shift) / 2 + 32 - kDigits,
                   false);
  }

  /// As std::frexp.
  friend TP_HOST_DEVICE SoftDouble frexp(SoftDouble x, int* exponent) {
    *exponent = x.mantissa_ == 0 ? 0 : x.exponent_ + 53;
    return {x.mantissa_, x.exponent_ - *exponent, x.negative_};
  }

  friend TP_HOST_DEVICE bool operator<(SoftDouble a, SoftDouble b) { return (a - b).negative_; }
  friend bool operator==(SoftDouble, SoftDouble) = default;

 private:
  static constexpr uint64_t kLeadingOne = uint64_t{1} << 52;
  static constexpr int kGuardBits = 10;
  static constexpr int kLeastFloatExponent = -149;

  TP_HOST_DEVICE constexpr SoftDouble(uint64_t mantissa, int exponent, bool negative)
      : mantissa_(mantissa), exponent_(exponent), negative_(negative) {}

  /// x >> count, with the lowest bit set if a set bit was lost.
  static TP_HOST_DEVICE uint64_t shift_sticky(uint64_t x, int count) {
    if (count > 63) return static_cast<uint64_t>(x != 0);
    return x >> count | static_cast<uint64_t>((x & ((uint64_t{1} << count) - 1)) != 0);
  }

  /// x / 2^count, ties to even, for a count from 1 to 63.
  static TP_HOST_DEVICE uint64_t shift_to_nearest(uint64_t x, int count) {
    const uint64_t half = uint64_t{1} << (count - 1);
    const uint64_t rest = x & (2 * half - 1);
    const uint64_t kept = x >> count;
    return kept + static_cast<uint64_t>(rest > half || (rest == half && (kept & 1) != 0));
  }

  /// ±digits · 2^exponent, to 53 bits.
  static TP_HOST_DEVICE SoftDouble rounded(uint64_t digits, int exponent, bool negative) {
    if (digits == 0) return {};
    const auto high = static_cast<uint32_t>(digits >> 32);
    const int excess =
        (high != 0 ? 32 + numeric::bit_count(high) : numeric::bit_count(static_cast<uint32_t>(digits))) - 53;
    if (excess <= 0) return {digits << -excess, exponent + excess, negative};
    const uint64_t kept = shift_to_nearest(digits, excess);
    const int carry = static_cast<int>(kept >> 53);
    return {kept >> carry, exponent + excess + carry, negative};
  }

  // The value is ±mantissa_ · 2^exponent_, with mantissa_ in [2^52, 2^53); zero has all three at 0.
  uint64_t mantissa_;
  int exponent_;
  bool negative_;
};

}  // namespace twinproof::gpu
