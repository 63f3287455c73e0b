// These functions put a Format into words, and say which formats can be scored.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/video/core/picture.h"

namespace twinproof::video {

constexpr int kLongestSide = 1 << 17;
constexpr int64_t kMostPixels = 1 << 29;

/// The names are "420", "422" and "444".
std::string_view chroma_name(Chroma chroma);
std::optional<Chroma> parse_chroma(std::string_view name);

/// Reads FFmpeg's "W:H:X:Y".
Rect parse_crop(std::string_view text);

/// Returns a text such as "160x90, 420, 8 bits".
std::string describe(const Format& format);

/// Throws unless the size and the depth are within what every kernel's arithmetic allows.
void check_limits(const Format& format);

}  // namespace twinproof::video
