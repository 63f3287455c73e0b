// This Input reads compressed video through the FFmpeg module.
#include <fmt/format.h>

#include "kernels/video/core/samples.h"
#include "kernels/video/io/ffmpeg.h"
#include "kernels/video/io/input.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

class DecodedInput final : public Input {
 public:
  DecodedInput(ByteSource source, const char* kind, const std::optional<Format>& raw)
      : Input(source.name()), source_(std::move(source)) {
    try {
      decoder_ = load_ffmpeg().open_decoder(encoded_bytes());
    } catch (const Error& error) {
      fail(fmt::format("this is {}, but {}", kind, error.what()));
    }
    header_ = decoder_->header();
    check_format(raw);
  }

  std::optional<Extent> extent() const override {
    return source_.size() ? std::optional(load_ffmpeg().extent_of(bytes_of_file())) : std::nullopt;
  }

  void decode_on(const std::optional<DeviceDecoding>& offer) override {
    if (offer) decoder_->decode_on(*offer);
  }
  std::string decoding_path() const override { return decoder_->path(); }

  std::optional<Frame> next(const PlaneTargets& /*targets*/) override {
    std::optional<Frame> frame;
    try {
      frame = decoder_->next();
    } catch (const Error& error) {
      fail(fmt::format("frame {0}: {1}; --frame_cnt {0} scores the frames before it", next_number_,
                       error.what()));
    }
    if (!frame) return frame;
    frame->time =
        header_.frame_rate ? std::optional(rising(frame->time, 1 / *header_.frame_rate)) : std::nullopt;
    frame->number = next_number_++;
    return frame;
  }

  void load(const Frame& frame, const PlaneTargets& targets) const override {
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (targets[plane] == nullptr) continue;
      if (plane >= header_.stored_planes) {
        fill_neutral(format(), plane, targets[plane]);
        continue;
      }
      pack_rows(frame.picture[plane], format().row_bytes(plane), targets[plane]);
      try {
        check_samples(format(), plane, targets[plane]);
      } catch (const Error& error) {
        fail(fmt::format("frame {}, {}", frame.number, error.what()));
      }
    }
  }

 private:
  /// Where a timestamp is missing or starts again, as in streams that were joined, the frames just go on.
  double rising(std::optional<double> stamp, double interval) {
    const double following = next_number_ == 0 ? 0 : last_time_ + interval;
    if (stamp && (next_number_ == 0 || *stamp + shift_ <= last_time_)) shift_ = following - *stamp;
    return last_time_ = stamp ? *stamp + shift_ : following;
  }

  /// Each has a position of its own.
  EncodedBytes bytes_of_file() const {
    const auto position = std::make_shared<uint64_t>(start_);
    const uint64_t end = source_.size().value();
    const auto read = [this, position, end](std::byte* to, size_t wanted) {
      const size_t count = std::min<uint64_t>(wanted, end - *position);
      source_.read_at(std::exchange(*position, *position + count), {to, count});
      return count;
    };
    return {read, [this, position, end](uint64_t to) { *position = std::min(start_ + to, end); },
            end - start_, [this] { return bytes_of_file(); }};
  }

  EncodedBytes encoded_bytes() {
    if (source_.size()) return bytes_of_file();
    return {.read = [this](std::byte* to, size_t count) { return source_.read(to, count); }};
  }

  ByteSource source_;
  uint64_t start_ = source_.position();
  std::unique_ptr<Decoder> decoder_;
  int64_t next_number_ = 0;
  double last_time_ = 0;
  double shift_ = 0;
};

}  // namespace

std::unique_ptr<Input> open_decoded_input(ByteSource source, const char* kind,
                                          const std::optional<Format>& raw) {
  return std::make_unique<DecodedInput>(std::move(source), kind, raw);
}

}  // namespace twinproof::video
