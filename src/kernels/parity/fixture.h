// The pictures that the gate feeds to a kernel and its reference.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/video/core/picture.h"

namespace twinproof::parity {

enum class Content : uint8_t {
  kGradient,
  kScene,  // kernels/video/io/synthetic.h
  kNoise,  // and a little more noise in the distorted picture
  kUnrelatedNoise,
  kBands,
  kFlat,
  kIdentical,
  kSaturated,  // black against white
  kChequers,
  kStripes,
  kBlocks,
  kBinaryNoise,
  kBorderPixel,       // flat but for one pixel on the border
  kLastRowAndColumn,  // zero but for those
  kLowBits,           // only these change, and only in the lower half
};

constexpr int kContents = static_cast<int>(Content::kLowBits) + 1;

/// Both pictures of one frame: `planes[side][plane]`, the reference first, each of packed rows.
using FramePair = std::array<std::array<std::vector<std::byte>, video::kPlanes>, 2>;

/// Integer arithmetic alone, so that a failure replays on any machine.
struct Fixture {
  video::Format format;
  Content content = Content::kGradient;
  uint32_t seed = 0;

  FramePair frame(int number) const;

  /// Such as "256x144,420,8,gradient,0": size, chroma, depth, content and seed.
  std::string text() const;
  /// Throws for anything that `text` does not write.
  static Fixture parse(std::string_view text);

  friend bool operator==(const Fixture&, const Fixture&) = default;
};

/// A well-mixed function of its arguments: our source of random numbers.
uint32_t mix(uint32_t a, uint32_t b);

}  // namespace twinproof::parity
