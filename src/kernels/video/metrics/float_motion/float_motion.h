// Motion in floats. Each plane has the sum of |blur(previous) − blur(current)| over the reference and, with
// two scales, the same sum over both blurred planes at half the size.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::float_motion {

/// Each term is rounded to a multiple of 2^-kFractionBits levels. The taps add up to 1, so it is below 2^8.
constexpr int kFractionBits = 24;
constexpr int kTermBits = kFractionBits + 8;
static_assert(kTermBits + numeric::ceil_log2(Size{32768, 32768}.area()) <= 64);

constexpr int kLargestRadius = 2;

/// From the centre outward. The twins always use all of them: a tap of zero changes no sum.
using Taps = std::array<float, kLargestRadius + 1>;

struct Settings {
  Format format;
  int planes = 1;
  int scales = 1;
  int radius = kLargestRadius;
  Taps taps{};
};

TP_HOST_DEVICE constexpr int half_of(int length) { return (length + 1) / 2; }

/// The distance between the samples of a halved axis.
inline float half_step(int length) {
  return static_cast<float>(length) / static_cast<float>(half_of(length));
}

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::float_motion
