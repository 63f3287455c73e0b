// The exact sum of floats that are not negative. Every such float is a whole number of 2^-149, and so is the
// sum: it is held in base 2^32, lowest digit first. Each digit has a 64-bit word, so carries can wait until
// the end. Infinity counts as 2^128, which rounds back to it.
#pragma once

#include <cmath>

#include "kernels/video/core/kernel.h"

namespace twinproof::video::float_adm {

constexpr int kDigitBits = 32;
constexpr int kDigits = 9;
constexpr Sum kDigitMask = (Sum{1} << kDigitBits) - 1;

constexpr int kMantissaBits = 24;
constexpr int kShifts = 255;  // a term is its mantissa shifted left by less than this
static_assert((kShifts - 1) / kDigitBits + 2 == kDigits);
static_assert(kDigitBits + numeric::ceil_log2(Size{32768, 32768}.area()) < 64,
              "a word must hold a band's digits");

/// Adds `mantissas` · 2^shift, which may be the sum of several terms' mantissas.
inline void add_shifted(Sum* digits, Sum mantissas, int shift) {
  const __uint128_t value = __uint128_t{mantissas} << shift % kDigitBits;
  digits[shift / kDigitBits] += static_cast<Sum>(value) & kDigitMask;
  digits[shift / kDigitBits + 1] += static_cast<Sum>(value >> kDigitBits);
}

/// Leaves every digit but the last below 2^32. In that form equal sums have equal digits.
TP_HOST_DEVICE void carry(Sum* digits) {
  for (int i = 0; i + 1 < kDigits; ++i) {
    digits[i + 1] += digits[i] >> kDigitBits;
    digits[i] &= kDigitMask;
  }
}

/// The float nearest to a carried sum.
inline float rounded(const Sum* digits) {
  __uint128_t leading = 0;
  int rest = kDigits;
  while (rest > 0 && leading >> 64 == 0) leading = leading << kDigitBits | digits[--rest];
  for (int i = 0; i < rest; ++i) leading |= digits[i] != 0 ? 1 : 0;  // these can only break a tie
  return std::ldexp(static_cast<float>(leading), rest * kDigitBits - 149);
}

}  // namespace twinproof::video::float_adm
