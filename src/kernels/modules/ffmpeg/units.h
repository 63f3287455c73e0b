// The NAL units of H.264 and HEVC, whichever way a container stores them.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Returns a filter that gives the stream's packets, and its own `par_out`, start codes.
Owned<AVBSFContext> start_code_filter(const AVCodecParameters& stream);

/// Returns the NAL units between the start codes.
std::vector<std::string_view> units_of(const uint8_t* data, int size);

}  // namespace twinproof::ffmpeg
