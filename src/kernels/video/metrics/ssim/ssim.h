// ssim: exact integer moments under a 9 × 9 window that the picture's edges cut off. The sums are of each
// pixel's loss, 1 − its similarity, in units of 2^−kFractionBits.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::ssim {

constexpr int kRadius = 4;
constexpr uint32_t kWholeWeight = 1 << 16;  // of a window that no edge cuts

/// One sum of loss × weight could overflow, so pixels with the whole weight have an unweighted sum.
enum SumIndex : uint8_t { kInterior, kWeightedBorder, kSums };

constexpr int kFractionBits = 24;
constexpr int kLossBits = kFractionBits + 2;  // a loss is 0 to 2, and rounding
static_assert(kLossBits + numeric::ceil_log2(16384 * 32768) <= 64);
static_assert(kLossBits + 16 + numeric::ceil_log2(4 * kRadius * 131072) <= 64, "the border of any frame");

struct Settings {
  Format format;
  float c1 = 0;  // (0.01 · peak)²
  float c2 = 0;  // (0.03 · peak)²
};

/// The window along one axis.
TP_HOST_DEVICE constexpr int32_t tap(int offset) {
  const int distance = numeric::magnitude(offset);
  return distance == 0 ? 68 : distance == 1 ? 55 : distance == 2 ? 28 : distance == 3 ? 9 : 2;
}

/// The sum of the taps around position `at` that fall on an axis of `length`.
TP_HOST_DEVICE constexpr uint32_t axis_weight(int at, int length) {
  if (at >= kRadius && at < length - kRadius) return 256;
  uint32_t weight = 0;
  for (int k = -kRadius; k <= kRadius; ++k) weight += at + k >= 0 && at + k < length ? tap(k) : 0;
  return weight;
}

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::ssim
