// FFmpeg's C interface, with owners for its objects.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <memory>
#include <new>
#include <string>

#include "kernels/video/io/ffmpeg.h"
#include "twinproof/error.h"

namespace twinproof::ffmpeg {

struct Release {
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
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

/// Packs the first `planes` planes of `frame`, as far as they are wanted.
inline void copy_planes(const AVFrame& frame, const video::Format& format, int planes,
                        const video::PlaneTargets& to) {
  for (int plane = 0; plane < planes; ++plane) {
    if (to[plane] == nullptr) continue;
    const auto row_bytes = static_cast<int>(format.row_bytes(plane));
    av_image_copy_plane(reinterpret_cast<uint8_t*>(to[plane]), row_bytes, frame.data[plane],
                        frame.linesize[plane], row_bytes, format.plane_size(plane).height);
  }
}

std::unique_ptr<video::Decoder> open_decoder(video::EncodedBytes bytes);
std::unique_ptr<video::FrameScaler> make_scaler(const video::Format& from, video::Size to,
                                                const std::string& filter);

}  // namespace twinproof::ffmpeg
