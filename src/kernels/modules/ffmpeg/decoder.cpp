#include <fmt/format.h>

#include "kernels/modules/ffmpeg/misdecoded.h"
#include "kernels/modules/ffmpeg/parted_decoder.h"
#include "kernels/modules/ffmpeg/picture_decoder.h"
#include "kernels/modules/ffmpeg/scaler.h"
#include "kernels/modules/ffmpeg/tags.h"

namespace twinproof::ffmpeg {
namespace {

/// A demuxer's packets from a cut on.
class PacketsFrom final : public Packets {
 public:
  PacketsFrom(Demuxer& demuxer, const Cut& cut) : demuxer_(demuxer), cut_(cut) {}

  bool read(AVPacket& packet) override {
    while (demuxer_.read(packet)) {
      const int64_t number = count_++;
      has_begun_ = has_begun_ || (number > cut_.packet && packet.pts >= cut_.time);
      if (has_begun_ || number == cut_.packet) return true;
    }
    return false;
  }
  std::string damage() const override { return demuxer_.damage(); }

 private:
  Demuxer& demuxer_;
  Cut cut_;
  int64_t count_ = 0;
  bool has_begun_ = false;
};

/// A file as the software decoder reads it, in one piece.
struct Sequence {
  Sequence(video::EncodedBytes bytes, const Cut& start)
      : demuxer(std::move(bytes)),
        packets(demuxer, start),
        decoder(demuxer.codec(), *demuxer.stream().codecpar, demuxer.stream().time_base,
                PictureDecoder::kAnyThreads) {}

  Owned<AVFrame> next() { return decoder.next(packets); }

  Demuxer demuxer;
  PacketsFrom packets;
  PictureDecoder decoder;
};

class StreamDecoder final : public video::Decoder {
 public:
  explicit StreamDecoder(video::EncodedBytes bytes)
      : again_(bytes.again),
        sequence_(std::make_unique<Sequence>(std::move(bytes), Cut{})),
        first_(sequence_->next()) {
    if (!first_) throw Error("its video stream has no frames to score");
    refuse_misdecoded(*stream().codecpar);
    header_ = header_of(*first_, stream());
    header_.frame_rate = sequence_->demuxer.frame_rate();
    pixels_ = static_cast<AVPixelFormat>(first_->format);
    if (!is_laid_out_as(*first_, header_))
      repacker_.emplace(header_.format.size, pixels_, header_.format, "bicubic");
  }

  const video::StreamHeader& header() const override { return header_; }

  void decode_on(const video::DeviceDecoding& offer) override {
    try {
      if (!again_) throw Error("a pipe cannot be cut");
      if (header_.interlaced) throw Error("it is interlaced");
      if (repacker_ || header_.stored_planes != video::kPlanes) throw Error("NVDEC does not take its format");
      parts_.emplace(again_(), offer, header_.format, stream().time_base,
                     [this](const AVFrame& frame) { check_unchanged(frame); });
      path_ = "decoded on the GPU";
    } catch (const Error& error) {
      path_ = fmt::format("decoded in software, since {}", error.what());
    }
  }

  std::string path() const override { return path_; }

  std::optional<video::Input::Frame> next() override {
    if (parts_) {
      std::optional<video::Input::Frame> frame = parts_->next();
      frames_from_parts_ += frame ? 1 : 0;
      if (frame || !parts_->doubt()) return frame;
      take_over(PartedDecoder::Doubt(*parts_->doubt()));  // A copy, since this destroys its owner.
    }
    Owned<AVFrame> frame = first_ ? std::move(first_) : sequence_->next();
    if (!frame) return std::nullopt;
    check_unchanged(*frame);
    video::Input::Frame found;
    if (frame->best_effort_timestamp != AV_NOPTS_VALUE)
      found.time = static_cast<double>(frame->best_effort_timestamp) * av_q2d(stream().time_base);
    const std::shared_ptr<AVFrame> kept = repacker_ ? repacker_->make_frame() : std::exchange(frame, nullptr);
    if (repacker_) repacker_->run(frame->data, frame->linesize, *kept);
    for (int plane = 0; plane < header_.stored_planes; ++plane)
      found.picture[plane] = {kept->data[plane], kept->linesize[plane], header_.format.plane_size(plane)};
    found.owner = kept;
    return found;
  }

 private:
  const AVStream& stream() const { return sequence_->demuxer.stream(); }

  void take_over(const PartedDecoder::Doubt& doubt) {
    parts_.reset();
    path_ = fmt::format("decoded in software from frame {} on, since {}", frames_from_parts_, doubt.reason);
    first_.reset();
    sequence_ = std::make_unique<Sequence>(again_(), doubt.cut);
    for (size_t i = 0; i < doubt.frames; ++i) sequence_->next();
  }

  void check_unchanged(const AVFrame& frame) const {
    const video::StreamHeader now = header_of(frame, stream());
    if (now.format != header_.format || frame.format != pixels_) {
      throw Error(fmt::format("the format changes to {}x{} {}", frame.width, frame.height,
                              av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame.format))));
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

  std::function<video::EncodedBytes()> again_;
  std::unique_ptr<Sequence> sequence_;
  Owned<AVFrame> first_;  // It is decoded, but not yet handed out.
  video::StreamHeader header_;
  AVPixelFormat pixels_ = AV_PIX_FMT_NONE;
  std::optional<Resampler> repacker_;
  std::string path_;
  int64_t frames_from_parts_ = 0;
  std::optional<PartedDecoder> parts_;
};

}  // namespace

std::unique_ptr<video::Decoder> open_decoder(video::EncodedBytes bytes) {
  return std::make_unique<StreamDecoder>(std::move(bytes));
}

}  // namespace twinproof::ffmpeg
