// The kernel that finishes a frame which was decoded or uploaded to a device. It is built into every module.
#pragma once

#include "kernels/gpu/device.h"
#include "kernels/video/core/sketch.h"

namespace twinproof::video {

struct Unpacking {
  Format format;
  /// A hardware decoder's planes: luma, and Cb and Cr interleaved, with deep samples in the high bits. They
  /// have no data if `to` is complete already.
  Plane luma, chroma;
  /// Rows are padded to gpu::kAlignment. A plane that is not wanted has no data.
  Picture to;
  /// This is pinned memory. It is written if luma is wanted.
  Sketch* sketch = nullptr;
};

/// The program finds it as `twinproof_video_unpack`.
void unpack(gpu::Stream& stream, const Unpacking& unpacking);

}  // namespace twinproof::video
