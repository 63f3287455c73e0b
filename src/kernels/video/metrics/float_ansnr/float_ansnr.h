// float_ansnr: the energy of the blurred reference, and that of its difference from the more strongly blurred
// distorted picture. Both filters have whole taps, so each sum is exact. It takes two words: one for the low
// 32 bits of its terms, and one for the rest.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::float_ansnr {

constexpr int kRadius = 2;
/// The sums of the two filters' taps.
constexpr int kReferenceGain = 16;
constexpr int kDistortedGain = 571;
static_assert(int64_t{kReferenceGain} * kDistortedGain << 16 <= INT32_MAX);

enum Word : uint8_t { kSignalLow, kSignalHigh, kNoiseLow, kNoiseHigh, kWords };
constexpr int kLowBits = 32;

struct Settings {
  Format format;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::float_ansnr
