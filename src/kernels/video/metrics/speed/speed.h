// SpEED, as speed_chroma and speed_temporal. Each plane is resized, shrunk 16 times and freed of its local
// mean. The covariance of that detail's 5 × 5 windows gives each 5 × 5 block an entropy, and a pair of planes
// scores the mean difference of its blocks' weighted entropies.
#pragma once

#include "kernels/video/core/kernel.h"
#include "kernels/video/core/resize.h"

namespace twinproof::video::speed {

constexpr int kShrink = 16;
constexpr int kSide = 5;  // of a window and of a block
constexpr int kPlaces = kSide * kSide;
constexpr int kMostTaps = 35;
constexpr int kMostPlanes = 4;

/// The most shrunk samples of a plane: the readers' 2^29 pixels, at a prescale of 4.
constexpr int64_t kMostShrunk = (int64_t{1} << 29) * 4 * 4 / kShrink / kShrink;

struct Filter {
  int length = 0;  // odd
  std::array<float, kMostTaps> taps{};

  TP_HOST_DEVICE int radius() const { return length / 2; }
};

/// What stages 6 and 7 need.
struct Weighting {
  float noise = 0;          // σ
  float entropy_floor = 0;  // E₀
  int mode = 0;
};

/// Planes 2p and 2p + 1 are the reference and the distorted side of pair p.
struct Settings {
  enum class Input : uint8_t { kChroma, kOwnDifference, kDifferenceFromReference };

  Input input = Input::kChroma;
  int depth = 8;
  Size source;  // the part of the plane that is used
  Size resized;
  Resize resize = Resize::kNone;
  Filter antialias;   // α
  Filter local_mean;  // β
  Weighting weighting;

  int pairs() const { return input == Input::kChroma ? 2 : 1; }
  int planes() const { return 2 * pairs(); }
  Size shrunk() const { return {resized.width / kShrink, resized.height / kShrink}; }
  Size blocks() const { return {shrunk().width / kSide, shrunk().height / kSide}; }
  Size cropped() const { return {blocks().width * kSide, blocks().height * kSide}; }
  Size windows() const { return {cropped().width - (kSide - 1), cropped().height - (kSide - 1)}; }
};

/// The sums of one pair.
enum PairSum : uint8_t {
  kWholes,     // of the blocks' terms, each below 2^17
  kFractions,  // of the same, in 2^−32
  kSingular,   // how many of the two planes are; if any is, no block is summed
  kMoments,    // all their limbs, modulo 2^64: no score needs it, but it lets parity see singular planes
  kSumsPerPair,
};

static_assert(numeric::ceil_log2(kMostShrunk / kPlaces) + 32 < 64);

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::speed
