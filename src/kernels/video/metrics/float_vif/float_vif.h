// Visual information fidelity in floats. Each scale has two sums, a numerator and a denominator, of two limbs
// each.
#pragma once

#include "kernels/video/core/resize.h"
#include "kernels/video/metrics/vif/vif.h"

namespace twinproof::video::float_vif {

using vif::kScales;
using vif::scale_size;

/// Each term is rounded to a multiple of 2^-kFractionBits and cut into limbs (limbs-inl.h), which are signed.
constexpr int kFractionBits = 32;
enum SumIndex : uint8_t { kKeptHigh, kKeptLow, kReferenceHigh, kReferenceLow, kSumsPerScale };

constexpr int kLargestRadius = 32;

/// The radius at the default kernel scale.
TP_HOST_DEVICE constexpr int usual_radius(int scale) { return 8 >> scale; }

struct Filter {
  int radius = 0;
  std::array<float, 2 * kLargestRadius + 1> taps{};  // symmetric; 2 · radius + 1 of them
};

/// The constants of the terms.
struct Channel {
  float gain_limit = 100;
  float noise = 2;  // its variance, in squared levels, is the sum of these two
  float noise_rest = 0;
  float flat_penalty = 0;  // for each squared level of distorted variance where the reference is flat
};

struct Settings {
  Format format;
  Size size;  // of scale 0; if it is not the picture's, that is first resampled by `method`
  Resize method = Resize::kNearest;
  bool skip_scale0 = false;
  Channel channel;
  /// Of each scale's statistics, and of making it from the one before. None is longer than the one before.
  std::array<Filter, kScales> filters;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::float_vif
