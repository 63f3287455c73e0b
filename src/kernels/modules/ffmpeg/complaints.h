#pragma once

#include <cstdarg>
#include <mutex>

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// Some decoders conceal damage and only log it. Their threads work ahead, so this keeps each message with
/// the packet that drew it: the frames of earlier packets are sound.
class Complaints {
 public:
  /// For av_log_set_callback.
  static void overhear(void* context, int level, const char* format, va_list arguments);

  /// This comes before the decoder is opened, which must end before this does.
  void listen_to(AVCodecContext& codec);
  /// This comes before each packet is sent.
  void expect(AVCodecContext& codec, const AVPacket& packet);

  /// Returns the first message about the packets up to that of the frame with this time, or about all if none
  /// has it.
  std::string up_to(int64_t pts);

 private:
  struct Entry {
    Complaints* owner = nullptr;
    int64_t pts = AV_NOPTS_VALUE;
    std::string message;
  };

  /// No decoder holds back as many packets.
  std::array<Entry, 256> entries_;
  size_t sent_ = 0;
  std::string oldest_;  // It is of a packet that has left the ring.
  std::mutex mutex_;
};

}  // namespace twinproof::ffmpeg
