#pragma once

#include "kernels/modules/ffmpeg/complaints.h"

namespace twinproof::ffmpeg {

/// Packets in the order of decoding.
class Packets {
 public:
  virtual ~Packets() = default;

  /// False at the end, and from the first damage on.
  virtual bool read(AVPacket& packet) = 0;
  /// Empty while there is none.
  virtual std::string damage() const { return ""; }
};

/// One of libavcodec's decoders, set to conceal nothing.
class PictureDecoder {
 public:
  /// For `threads`: as many as suit the machine.
  static constexpr int kAnyThreads = 0;
  /// For `threads`: it checks the stream, and its frames have all but samples.
  static constexpr int kDryRun = -1;

  PictureDecoder(const AVCodec& codec, const AVCodecParameters& parameters, AVRational time_base,
                 int threads);

  /// Returns the next frame in the order of display, or null at a clean end. Throws on damage.
  Owned<AVFrame> next(Packets& packets);

 private:
  Complaints complaints_;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  int64_t last_decoding_time_ = AV_NOPTS_VALUE;
};

}  // namespace twinproof::ffmpeg
