// CAMBI, the banding index. Each scale of each scored picture has two sums over its largest contrasts: that
// of their whole parts, and that of their fractions in units of 2^-24, which is exact since a contrast is 0
// or at least 1/2. Heat maps follow as floats, scale after scale and row after row.
#pragma once

#include <algorithm>

#include "kernels/video/core/kernel.h"

namespace twinproof::video::cambi {

constexpr int kScales = 5;
constexpr int kLargestCode = 1024;  // rounding to 10 bits is not clamped
constexpr int kMostSteps = 32;
constexpr int kMaskRadius = 3;

/// The count of a window's column fits 8 bits, and that of a window 16.
constexpr int kWidestWindow = 255;

constexpr int kWholeBits = 18;
constexpr int kFractionBits = 24;
constexpr int kPixelBits = 29;  // of the largest frame that is read
static_assert(9 * kWidestWindow * kWidestWindow / 4 < 1 << kWholeBits, "the largest contrast");
static_assert(std::max(kWholeBits, kFractionBits) + kPixelBits <= 53, "each sum is exact as a double");

enum SumIndex : uint8_t { kWhole, kFraction, kSumsPerScale };

constexpr int first_sum(int side, int scale) { return (side * kScales + scale) * kSumsPerScale; }

/// A step of d codes takes part at the codes from `darkest` to `brightest`; by default at none.
struct Step {
  int16_t darkest = 1;
  int16_t brightest = 0;
  float weight = 0;

  TP_HOST_DEVICE bool takes_part(int code) const { return code >= darkest && code <= brightest; }
};

struct Steps {
  int count = 0;
  /// No step takes part outside these codes.
  int darkest = kLargestCode;
  int brightest = 0;
  Step of_size[kMostSteps + 1];
};

/// What differs between the distorted picture and the reference.
struct Side {
  Size size;  // the working size
  int radius = 0;
  int mask_threshold = 0;

  TP_HOST_DEVICE constexpr int window() const { return 2 * radius + 1; }
};

struct Settings {
  Format format;
  int side_count = 1;
  std::array<Side, 2> sides;  // the distorted picture, then the reference
  bool undo_dither = false;
  bool half = false;
  bool heat_maps = false;
  double pooled_share = 0;
  Steps steps;

  Size scale_size(int side, int scale) const {
    const int stride = 1 << (scale + (half ? 1 : 0));
    const Size size = sides[side].size;
    return {numeric::ceil_div(size.width, stride), numeric::ceil_div(size.height, stride)};
  }

  /// How many of the largest contrasts are summed.
  int64_t pooled(int side, int scale) const {
    const auto pixels = static_cast<double>(scale_size(side, scale).area());
    return std::max<int64_t>(static_cast<int64_t>(pooled_share * pixels), 1);
  }

  /// Where a scale's heat map starts, in bytes from the first sum; with kScales, where the last one ends.
  size_t map_offset(int scale) const {
    size_t offset = first_sum(side_count, 0) * sizeof(Sum);
    for (int finer = 0; finer < scale; ++finer) offset += scale_size(0, finer).area() * sizeof(float);
    return offset;
  }

  /// Null if there is no map of this side.
  std::byte* heat_map(Sum* sums, int side, int scale) const {
    return heat_maps && side == 0 ? reinterpret_cast<std::byte*>(sums) + map_offset(scale) : nullptr;
  }
};

inline const Plane& luma(const Frames& frames, int side) {
  return (side == 0 ? frames[0].distorted : frames[0].reference)[0];
}

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::cambi
