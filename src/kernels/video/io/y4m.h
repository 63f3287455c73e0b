// These functions read and write the header line of a YUV4MPEG2 stream.
#pragma once

#include <string>
#include <string_view>

#include "kernels/video/io/header.h"

namespace twinproof::video {

constexpr std::string_view kY4mMagic = "YUV4MPEG2";
constexpr size_t kLongestY4mLine = 4096;

/// `line` is without its newline. Throws for a header that we cannot score, quoting the tag.
StreamHeader parse_y4m_header(std::string_view line);

/// The line ends with a newline.
std::string y4m_header(const Format& format);

}  // namespace twinproof::video
