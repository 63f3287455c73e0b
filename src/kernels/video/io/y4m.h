// These functions read and write the header line of a YUV4MPEG2 stream.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/video/core/format.h"

namespace twinproof::video {

constexpr std::string_view kY4mMagic = "YUV4MPEG2";
constexpr size_t kLongestY4mLine = 4096;

/// A StreamHeader is what a stream says about its frames.
struct StreamHeader {
  Format format;
  /// Grey has 1, and is scored as 4:2:0 with neutral chroma. A fourth plane is alpha, and is dropped.
  int stored_planes = kPlanes;
  bool interlaced = false;
  std::optional<double> frame_rate;
  std::string colour_range;
};

/// `line` is without its newline. Throws for a header that we cannot score, quoting the tag.
StreamHeader parse_y4m_header(std::string_view line);

/// The line ends with a newline.
std::string y4m_header(const Format& format);

}  // namespace twinproof::video
