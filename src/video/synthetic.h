// Clips that look like video, for tests and timing where no real clip is at hand.
#pragma once

#include <filesystem>
#include <vector>

#include "video/picture.h"

namespace twinproof::video {

/// A panning scene of sky, textured ground, hard-edged shapes and one moving object; and a copy of it with
/// a coder's damage: blocks that are flattened, blurred, quantised or sharpened. Integer arithmetic alone, so
/// every machine makes the same bytes. Recorded test values depend on them: a change needs new ones.
struct SyntheticClip {
  Format format;
  uint32_t seed = 1;

  /// The bytes of the reference frame and of the distorted one, laid out as in a raw file.
  std::array<std::vector<std::byte>, 2> frame(int number) const;

  void write_y4m(int frames, const std::filesystem::path& reference,
                 const std::filesystem::path& distorted) const;
};

}  // namespace twinproof::video
