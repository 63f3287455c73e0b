#pragma once

#include "kernels/video/metrics/ssimulacra2/ssimulacra2.h"
#include "numeric/lanewise.h"

namespace twinproof::video::ssimulacra2 {

/// Output n of the blur is driven by samples n + kLag and n + kLag − kSpan; those outside the line are zero.
constexpr int kLag = 4;
constexpr int kSpan = 10;

/// What a column's total, which is not negative, adds to the words of its norm. Bits below the unit drop.
TP_HOST_DEVICE std::array<Sum, kWordsPerNorm> words_of(float total) {
  constexpr int kFractionBits = 23;
  constexpr int kExponentBias = 127;
  const auto bits = numeric::from_bits<uint32_t>(total);
  const Sum significand = (bits & ((1U << kFractionBits) - 1)) | 1U << kFractionBits;
  const int leading_bit = static_cast<int>(bits >> kFractionBits) - kExponentBias - kUnitExponent;
  std::array<Sum, kWordsPerNorm> words{};
  if (leading_bit >= kLimbs * kLimbBits) {
    words[kLimbs] = 1;
    return words;
  }
  for (int limb = 0; limb < kLimbs; ++limb) {
    const int shift = leading_bit - kFractionBits - limb * kLimbBits;
    if (shift < -kFractionBits || shift >= kLimbBits) continue;
    words[limb] = (shift < 0 ? significand >> -shift : significand << shift) & ((Sum{1} << kLimbBits) - 1);
  }
  return words;
}

/// Adds one column's total for `norm` to `sums`, on the host.
inline void add_column(const Comparison& comparison, int norm, float total, std::span<Sum> sums) {
  if (comparison.first_sum[norm] == kUnweighted) return;
  const std::array<Sum, kWordsPerNorm> words = words_of(total);
  for (int i = 0; i < kWordsPerNorm; ++i) sums[comparison.first_sum[norm] + i] += words[i];
}

/// The formulas for one pixel at a time. They have a namespace of their own, since simd.cpp has them again.
namespace scalar {

using namespace numeric::lanewise;

TP_HOST_DEVICE Integer third(Integer i) { return static_cast<Integer>(static_cast<uint32_t>(i) / 3); }
TP_HOST_DEVICE std::array<Real, 2> neighbours(const float* table, Integer i) {
  return {table[i], table[i + 1]};
}

#include "kernels/video/metrics/ssimulacra2/formulas-inl.h"

}  // namespace scalar
}  // namespace twinproof::video::ssimulacra2
