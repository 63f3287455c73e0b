#include <fmt/format.h>

#include "kernels/modules/ffmpeg/complaints.h"
#include "kernels/modules/ffmpeg/demuxer.h"
#include "kernels/modules/ffmpeg/scaler.h"
#include "kernels/modules/ffmpeg/tags.h"

namespace twinproof::ffmpeg {
namespace {

class StreamDecoder final : public video::Decoder {
 public:
  explicit StreamDecoder(video::EncodedBytes bytes)
      : demuxer_(std::move(bytes)), codec_(own(avcodec_alloc_context3(&demuxer_.codec()))) {
    check(avcodec_parameters_to_context(codec_.get(), demuxer_.stream().codecpar), "set up its decoder");
    codec_->pkt_timebase = demuxer_.stream().time_base;
    codec_->thread_count = 0;  // as many as suit the machine
    codec_->flags |= AV_CODEC_FLAG_BITEXACT | AV_CODEC_FLAG_UNALIGNED | AV_CODEC_FLAG_OUTPUT_CORRUPT;
    codec_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    complaints_.listen_to(*codec_);
    check(avcodec_open2(codec_.get(), nullptr, nullptr), "open its decoder");
    if (!decode()) throw Error("its video stream has no frames to score");
    holds_frame_ = true;
    header_ = header_of(*frame_, demuxer_.stream());
    header_.frame_rate = demuxer_.frame_rate();
    pixels_ = static_cast<AVPixelFormat>(frame_->format);
    if (!is_laid_out_as(*frame_, header_))
      repacker_.emplace(header_.format.size, pixels_, header_.format, "bicubic");
  }

  const video::StreamHeader& header() const override { return header_; }

  std::optional<video::Input::Frame> next() override {
    if (!std::exchange(holds_frame_, false) && !decode()) return std::nullopt;
    check_unchanged();
    video::Input::Frame found;
    if (frame_->best_effort_timestamp != AV_NOPTS_VALUE)
      found.time = static_cast<double>(frame_->best_effort_timestamp) * av_q2d(demuxer_.stream().time_base);
    const std::shared_ptr<AVFrame> kept =
        repacker_ ? repacker_->make_frame() : std::exchange(frame_, own(av_frame_alloc()));
    if (repacker_) repacker_->run(frame_->data, frame_->linesize, *kept);
    for (int plane = 0; plane < header_.stored_planes; ++plane)
      found.picture[plane] = {kept->data[plane], kept->linesize[plane], header_.format.plane_size(plane)};
    found.owner = kept;
    return found;
  }

 private:
  void check_unchanged() const {
    const video::StreamHeader now = header_of(*frame_, demuxer_.stream());
    if (now.format != header_.format || frame_->format != pixels_) {
      throw Error(fmt::format("the format changes to {}x{} {}", frame_->width, frame_->height,
                              av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame_->format))));
    }
    const auto differ = []<class Tag>(Tag a, Tag b) {
      return a != b && a != Tag::kUnstated && b != Tag::kUnstated;
    };
    if (differ(now.colour.range, header_.colour.range) || differ(now.colour.matrix, header_.colour.matrix) ||
        now.colour.is_hdr() != header_.colour.is_hdr())
      throw Error("its colour tags change");
    // A stream need not repeat its orientation in every frame.
    if (now.orientation != header_.orientation && now.orientation != video::Orientation{})
      throw Error("its rotation changes");
  }

  /// False at a clean end.
  bool decode() {
    int code = 0;
    while ((code = avcodec_receive_frame(codec_.get(), frame_.get())) == AVERROR(EAGAIN)) {
      const bool more = demuxer_.read(*packet_);
      if (more) {
        last_decoding_time_ = packet_->dts;
        complaints_.expect(*codec_, *packet_);
      }
      code = avcodec_send_packet(codec_.get(), more ? packet_.get() : nullptr);
      if (code < 0) break;
    }
    if (!demuxer_.damage().empty() && (code < 0 || !precedes_lost_packets(*frame_)))
      throw Error("the file is damaged: " + demuxer_.damage());
    std::string damage = complaints_.up_to(code < 0 ? AV_NOPTS_VALUE : frame_->pts);
    if (code < 0 && code != AVERROR_EOF) damage = error_text(code);
    if (!damage.empty()) {
      throw Error(
          fmt::format("the video stream is damaged here or soon after ({}); to score FFmpeg's repair of it, "
                      "decode it first: {}",
                      damage, video::kDecodeCommand));
    }
    if (code == AVERROR_EOF) return false;
    if (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0)
      throw Error("the video stream is damaged: the decoder had to make up part of the picture");
    return true;
  }

  /// No packet is shown before it is decoded, so nothing is missing up to the last sound one's decoding time.
  bool precedes_lost_packets(const AVFrame& frame) const {
    return frame.pts != AV_NOPTS_VALUE && frame.pts <= last_decoding_time_;
  }

  Demuxer demuxer_;
  Complaints complaints_;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  video::StreamHeader header_;
  AVPixelFormat pixels_ = AV_PIX_FMT_NONE;
  std::optional<Resampler> repacker_;
  bool holds_frame_ = false;  // decoded, but not yet handed out
  int64_t last_decoding_time_ = AV_NOPTS_VALUE;
};

}  // namespace

std::unique_ptr<video::Decoder> open_decoder(video::EncodedBytes bytes) {
  return std::make_unique<StreamDecoder>(std::move(bytes));
}

}  // namespace twinproof::ffmpeg
