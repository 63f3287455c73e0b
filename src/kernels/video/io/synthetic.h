// These clips look like video, for tests and timing where no real clip is at hand.
#pragma once

#include <filesystem>
#include <vector>

#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// The reference is a panning scene of sky, textured ground, hard-edged shapes and one moving object. Its
/// copy has a coder's damage: blocks that are flattened, blurred, quantised or sharpened. The arithmetic is
/// integer, so every machine makes the same bytes. Recorded test values depend on these bytes.
struct SyntheticClip {
  Format format;
  uint32_t seed = 1;

  /// Returns the bytes of the reference frame and of the distorted one, laid out as in a raw file.
  std::array<std::vector<std::byte>, 2> frame(int number) const;

  void write_y4m(int frames, const std::filesystem::path& reference,
                 const std::filesystem::path& distorted) const;
};

}  // namespace twinproof::video
