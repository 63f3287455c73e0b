#pragma once

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Throws if the stream's first parameter sets allow what FFmpeg decodes to a wrong picture without a word.
void refuse_misdecoded(const AVCodecParameters& stream);

}  // namespace twinproof::ffmpeg
