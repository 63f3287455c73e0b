// What a stream says about its frames.
#pragma once

#include <optional>

#include "kernels/video/core/colour.h"
#include "kernels/video/core/format.h"

namespace twinproof::video {

/// A player first transposes the stored picture, if at all, and then mirrors it.
struct Orientation {
  bool transposes = false;
  bool flips_across = false;
  bool flips_down = false;

  Size applied_to(Size size) const { return transposes ? Size{size.height, size.width} : size; }
  friend bool operator==(Orientation, Orientation) = default;
};

struct StreamHeader {
  Format format;
  /// Grey has 1, and is scored as 4:2:0 with neutral chroma. A fourth plane is alpha, and is dropped.
  int stored_planes = kPlanes;
  bool interlaced = false;
  std::optional<double> frame_rate;
  Colour colour;
  /// It is absent if the picture is shown at an angle that is no multiple of 90 degrees.
  std::optional<Orientation> orientation = Orientation{};
  /// FFmpeg reads the stream. Otherwise it is Y4M or raw YUV.
  bool is_decoded = false;

  bool has_timestamps() const { return is_decoded && frame_rate; }
};

/// What a whole file holds, as far as that shows without decoding it.
struct Extent {
  int64_t frames = 0;
  /// These two are of its timestamps, if it has any: the seconds from the first to the last, and whether they
  /// are evenly spaced.
  double seconds = 0;
  bool is_even = true;
};

}  // namespace twinproof::video
