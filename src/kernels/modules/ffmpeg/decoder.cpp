#include <fmt/format.h>

#include <algorithm>

#include "kernels/modules/ffmpeg/demuxer.h"

namespace twinproof::ffmpeg {
namespace {

/// None unless the samples lie as in raw YUV: planar, and little-endian in the low bits.
std::optional<video::Format> planar_format(const AVFrame& frame, const AVPixFmtDescriptor& layout) {
  if ((layout.flags & ~(AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA)) != 0) return std::nullopt;
  video::Format format{{frame.width, frame.height}, layout.comp[0].depth};
  for (int i = 0; i < layout.nb_components; ++i) {
    const AVComponentDescriptor& component = layout.comp[i];
    if (component.plane != i || component.shift != 0 || component.step != format.sample_bytes())
      return std::nullopt;
  }
  if (layout.nb_components == 1) return format;
  if (layout.log2_chroma_w > 1 || layout.log2_chroma_h > layout.log2_chroma_w) return std::nullopt;
  if (layout.log2_chroma_h == 0)
    format.chroma = layout.log2_chroma_w == 1 ? video::Chroma::k422 : video::Chroma::k444;
  return format;
}

video::StreamHeader header_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const std::optional<video::Format> format = planar_format(frame, layout);
  if (!format) {
    throw Error(
        fmt::format("the pixel format {} is not supported; convert it to planar 4:2:0, 4:2:2, 4:4:4 or grey "
                    "with ffmpeg's -pix_fmt",
                    layout.name));
  }
  video::StreamHeader header{.format = *format, .stored_planes = layout.nb_components};
#ifdef AV_FRAME_FLAG_INTERLACED
  header.interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  header.interlaced = frame.interlaced_frame != 0;
#endif
  if (frame.color_range == AVCOL_RANGE_MPEG) header.colour_range = "LIMITED";
  if (frame.color_range == AVCOL_RANGE_JPEG) header.colour_range = "FULL";
  return header;
}

class StreamDecoder final : public video::Decoder {
 public:
  explicit StreamDecoder(video::EncodedBytes bytes)
      : demuxer_(std::move(bytes)), codec_(own(avcodec_alloc_context3(&demuxer_.codec()))) {
    check(avcodec_parameters_to_context(codec_.get(), demuxer_.stream().codecpar), "set up its decoder");
    codec_->pkt_timebase = demuxer_.stream().time_base;
    codec_->thread_count = 0;  // as many as suit the machine
    codec_->flags |= AV_CODEC_FLAG_BITEXACT | AV_CODEC_FLAG_UNALIGNED | AV_CODEC_FLAG_OUTPUT_CORRUPT;
    codec_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    check(avcodec_open2(codec_.get(), nullptr, nullptr), "open its decoder");
    if (!decode()) throw Error("its video stream has no frames to score");
    holds_frame_ = true;
    header_ = header_of(*frame_);
    header_.frame_rate = demuxer_.frame_rate();
  }

  const video::StreamHeader& header() const override { return header_; }

  bool next(const video::PlaneTargets& targets) override {
    if (!std::exchange(holds_frame_, false) && !decode()) return false;
    const video::StreamHeader now = header_of(*frame_);
    if (now.format != header_.format || now.stored_planes != header_.stored_planes) {
      throw Error(fmt::format("the format changes to {}x{} {}", frame_->width, frame_->height,
                              av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame_->format))));
    }
    copy_planes(*frame_, header_.format, std::min(header_.stored_planes, video::kPlanes), targets);
    return true;
  }

 private:
  /// False at a clean end.
  bool decode() {
    int code = 0;
    while ((code = avcodec_receive_frame(codec_.get(), frame_.get())) == AVERROR(EAGAIN)) {
      const bool more = demuxer_.read(*packet_);
      if (more) last_decoding_time_ = packet_->dts;
      code = avcodec_send_packet(codec_.get(), more ? packet_.get() : nullptr);
      if (code < 0) break;
    }
    if (!demuxer_.damage().empty() && (code < 0 || !precedes_lost_packets(*frame_)))
      throw Error("the file is damaged: " + demuxer_.damage());
    if (code == AVERROR_EOF) return false;
    if (code < 0) {
      throw Error(
          fmt::format("the video stream is damaged here or soon after ({}); to score FFmpeg's repair of it, "
                      "decode it first: {}",
                      error_text(code), video::kDecodeCommand));
    }
    if (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0)
      throw Error("the video stream is damaged: the decoder had to make up part of the picture");
    return true;
  }

  /// No packet is shown before it is decoded, so nothing is missing up to the last sound one's decoding time.
  bool precedes_lost_packets(const AVFrame& frame) const {
    return frame.pts != AV_NOPTS_VALUE && frame.pts <= last_decoding_time_;
  }

  Demuxer demuxer_;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  video::StreamHeader header_;
  bool holds_frame_ = false;  // decoded, but not yet handed out
  int64_t last_decoding_time_ = AV_NOPTS_VALUE;
};

}  // namespace

std::unique_ptr<video::Decoder> open_decoder(video::EncodedBytes bytes) {
  return std::make_unique<StreamDecoder>(std::move(bytes));
}

}  // namespace twinproof::ffmpeg
