#pragma once

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Makes a decoder that is not yet open do everything but decode its slices, which costs next to nothing.
/// NVIDIA's parser passes over broken headers and lost references, and this finds them as the software path
/// does. It binds the decoder to a VDPAU device that does nothing, and its frames are of AV_PIX_FMT_VDPAU.
void make_dry(AVCodecContext& codec);

}  // namespace twinproof::ffmpeg
