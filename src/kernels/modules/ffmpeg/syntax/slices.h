// NVDEC conceals some damage and reports none. These functions parse a picture's slices to their last bit
// without computing a sample, which takes a fraction of a decoder's time. Arithmetic coding cannot lose its
// way and still end at the right block and the right byte, so they notice what a software decoder does, and
// more. Each throws unless the slices parse and cover the picture once, or if it does not know one of their
// tools.
#pragma once

#include <vdpau/vdpau.h>

#include "kernels/modules/ffmpeg/syntax/bits.h"
#include "kernels/video/core/picture.h"

namespace twinproof::ffmpeg::syntax {

/// NAL units, without their start codes.
using Slices = std::vector<std::span<const uint8_t>>;

/// FFmpeg has read the parameter sets into `picture`.
void check_h264(const VdpPictureInfoH264& picture, video::Size coded_size, const Slices& slices);
void check_hevc(const VdpPictureInfoHEVC& picture, const Slices& slices);

}  // namespace twinproof::ffmpeg::syntax
