// These read what FFmpeg knows of a frame into our own terms.
#pragma once

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Its format is the least of ours that holds all of the frame's samples. Throws if there is none.
video::StreamHeader header_of(const AVFrame& frame, const AVStream& stream);

/// Returns whether the frame's samples lie as in raw YUV of that format: planar, and little-endian in the low
/// bits.
bool is_laid_out_as(const AVFrame& frame, const video::StreamHeader& header);

}  // namespace twinproof::ffmpeg
