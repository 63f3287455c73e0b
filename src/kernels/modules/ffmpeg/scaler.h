#pragma once

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// A Resampler brings frames to one of our formats, with the same samples on every processor. It leaves their
/// range as it is.
class Resampler {
 public:
  Resampler(video::Size size, AVPixelFormat pixels, const video::Format& to, const std::string& filter);

  Owned<AVFrame> make_frame() const;
  /// `to` comes from `make_frame`, since libswscale writes beyond the ends of rows.
  void run(const uint8_t* const* planes, const int* pitches, AVFrame& to) const;

 private:
  int height_;
  video::Format to_;
  Owned<SwsContext> context_ = own(sws_alloc_context());
};

}  // namespace twinproof::ffmpeg
