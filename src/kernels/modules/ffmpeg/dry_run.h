#pragma once

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Makes a decoder that is not yet open compute no sample. It still finds broken headers and lost references,
/// and syntax/ parses the slices in its place. This binds it to a VDPAU device of our own, so its frames are
/// of AV_PIX_FMT_VDPAU. It must have no threads.
void make_dry(AVCodecContext& codec);

/// Throws if a dry decoder on this thread has met a faulty slice since the last call.
void check_dry_slices();

}  // namespace twinproof::ffmpeg
