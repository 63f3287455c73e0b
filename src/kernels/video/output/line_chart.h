// A LineChart draws a score over time, as inline SVG. The page styles the classes grid, band, line and mark.
#pragma once

#include <span>
#include <string>

namespace twinproof::video {

struct LineChart {
  int width = 0;  // The size is in pixels.
  int height = 0;
  /// Element i belongs to frame i · stride. One that is not finite leaves a gap.
  std::span<const double> values;
  int64_t stride = 1;
  /// The ends of an interval around each value, or are both empty.
  std::span<const double> low;
  std::span<const double> high;
  /// The values at these indices get a mark.
  std::span<const size_t> marks;

  /// Frames that share a pixel are drawn as their least and their greatest value, so no dip is lost.
  std::string svg(const std::string& title) const;
};

}  // namespace twinproof::video
