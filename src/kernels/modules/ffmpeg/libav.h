// FFmpeg's C interface, with owners for its objects.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <new>
#include <string>

#include "base/text.h"
#include "kernels/video/io/ffmpeg.h"
#include "twinproof/error.h"

namespace twinproof::ffmpeg {

struct Release {
  void operator()(AVBSFContext* filter) const { av_bsf_free(&filter); }
  void operator()(AVCodecContext* codec) const {
    void* accelerator = codec->hwaccel_context;  // A dry run has one, and it is its caller's to free.
    avcodec_free_context(&codec);
    av_free(accelerator);
  }
  void operator()(AVFormatContext* format) const { avformat_close_input(&format); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
  void operator()(AVIOContext* io) const {
    av_free(io->buffer);
    avio_context_free(&io);
  }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

template <class T>
Owned<T> own(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<T>(allocated);
}

inline std::string error_text(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

/// Throws if `code` is an error; `action` completes "FFmpeg could not …".
inline void check(int code, const std::string& action) {
  if (code < 0) throw Error("FFmpeg could not " + action + ": " + error_text(code));
}

/// Returns a message of FFmpeg's log as one line.
inline std::string log_text(const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return std::string(base::trim(base::one_line(text.data())));
}

AVPixelFormat pixel_format_of(const video::Format& format);

std::unique_ptr<video::Decoder> open_decoder(video::EncodedBytes bytes);
video::Extent extent_of(video::EncodedBytes bytes);
std::unique_ptr<video::FrameScaler> make_scaler(const video::Format& from, const video::Format& to,
                                                const std::string& filter);

}  // namespace twinproof::ffmpeg
