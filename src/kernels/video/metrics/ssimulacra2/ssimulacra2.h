// SSIMULACRA 2. Each norm that has a weight is the sum of one error map, or of its fourth power. A column of
// the map is added up from the top in float, and the columns' totals are added as wide integers.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::ssimulacra2 {

constexpr int kScales = 6;
constexpr int kChannels = 3;  // X, Y, B; and R, G, B before that
constexpr int kSides = 2;     // the reference is x, the distorted picture y

/// What is blurred. A comparison without a structure map needs only the first two.
enum Quantity : uint8_t { kX, kY, kXx, kYy, kXy, kQuantities };
constexpr int kMeans = 2;

/// The maps for the 1-norms; norm `map + kMaps` is the 4-norm of the same map.
enum Map : uint8_t { kStructure, kAdded, kLost, kMaps };
constexpr int kNorms = 2 * kMaps;

/// A norm's words: limbs from the lowest up, then the number of columns whose total was out of range. Fourth
/// powers need the small unit. A total passes 2^40 only if the blur's rounding noise cancels the constant in
/// the structure map's divisor.
constexpr int kLimbs = 3;
constexpr int kLimbBits = 48;
constexpr int kUnitExponent = -104;
constexpr int kWordsPerNorm = kLimbs + 1;
constexpr int kMostColumns = 1 << (64 - kLimbBits);
static_assert(kMostColumns >= 16384);

constexpr int kUnweighted = -1;

/// One channel at one scale.
struct Comparison {
  int scale = 0;
  int channel = 0;
  int quantities = 0;                   // kMeans or kQuantities
  std::array<int, kNorms> first_sum{};  // or kUnweighted
};

/// Entry i is the sRGB curve at i / kCurveSteps. The last is repeated, so that 1 can be interpolated too.
constexpr int kCurveSteps = 1023;
constexpr int kCurveEntries = kCurveSteps + 2;

/// From codes to linear RGB.
struct Conversion {
  float per_code = 0;
  float black = 0;
  float luma_gain = 1;
  float chroma_gain = 1;
  float red_from_v = 0;
  float green_from_u = 0;
  float green_from_v = 0;
  float blue_from_u = 0;
  const float* curve = nullptr;
};

struct Settings {
  Format format;
  Conversion conversion;  // its curve is in host memory
  int scales = 0;
  int comparison_count = 0;
  std::array<Comparison, size_t{kScales} * kChannels> all_comparisons{};

  /// Those with a weight, from the largest scale down.
  std::span<const Comparison> comparisons() const {
    return std::span(all_comparisons).first(comparison_count);
  }
  int chroma_shift_x() const { return format.chroma == Chroma::k444 ? 0 : 1; }
  int chroma_shift_y() const { return format.chroma == Chroma::k420 ? 1 : 0; }
};

constexpr Size scale_size(Size size, int scale) {
  return {numeric::ceil_div(size.width, 1 << scale), numeric::ceil_div(size.height, 1 << scale)};
}

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::ssimulacra2
