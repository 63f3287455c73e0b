#pragma once

#include <cstdarg>

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// The packets of a file's first video stream. Only self-contained formats are read: no playlist, and nothing
/// else that would name another file or an address.
class Demuxer {
 public:
  static bool recognises(std::string_view start);

  /// For av_log_set_callback. It prints nothing, but a demuxer that skips damage says so only here.
  static void overhear(void* context, int level, const char* format, va_list arguments);

  explicit Demuxer(video::EncodedBytes bytes);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer() = default;

  const AVStream& stream() const { return *stream_; }
  const AVCodec& codec() const { return *codec_; }
  std::optional<double> frame_rate() const;

  /// False at the end, and from the first damage on.
  bool read(AVPacket& packet);
  /// Empty while there is none.
  const std::string& damage() const { return damage_; }

 private:
  static int read_bytes(void* self, uint8_t* to, int count);
  static int64_t seek_bytes(void* self, int64_t offset, int whence);
  void open_format();
  void choose_stream();
  void note(std::string damage);

  video::EncodedBytes bytes_;
  std::string damage_;
  Owned<AVIOContext> io_;
  Owned<AVFormatContext> format_;
  AVStream* stream_ = nullptr;
  const AVCodec* codec_ = nullptr;
};

}  // namespace twinproof::ffmpeg
