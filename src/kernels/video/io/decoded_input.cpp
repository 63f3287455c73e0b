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
      : Input(std::move(source)) {
    try {
      decoder_ = load_ffmpeg().open_decoder(encoded_bytes());
    } catch (const Error& error) {
      fail(fmt::format("this is {}, but {}", kind, error.what()));
    }
    header_ = decoder_->header();
    check_format(raw);
  }

  std::optional<Frame> next(const PlaneTargets& targets) override {
    try {
      if (!decoder_->next(targets)) return std::nullopt;
    } catch (const Error& error) {
      fail(fmt::format("frame {0}: {1}; --frame_cnt {0} scores the frames before it", next_number_,
                       error.what()));
    }
    return Frame{next_number_++};
  }

  void load(const Frame& frame, const PlaneTargets& targets) const override {
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (targets[plane] == nullptr) continue;
      if (plane >= header_.stored_planes) fill_neutral(format(), plane, targets[plane]);
      try {
        check_samples(format(), plane, targets[plane]);
      } catch (const Error& error) {
        fail(fmt::format("frame {}, {}", frame.number, error.what()));
      }
    }
  }

 private:
  EncodedBytes encoded_bytes() {
    EncodedBytes bytes{.read = [this](std::byte* to, size_t count) { return source_.read(to, count); }};
    if (const std::optional<uint64_t> end = source_.size()) {
      const uint64_t start = source_.position();
      bytes.size = *end - start;
      bytes.seek = [this, start, end](uint64_t position) { source_.seek(std::min(start + position, *end)); };
    }
    return bytes;
  }

  std::unique_ptr<Decoder> decoder_;
  int64_t next_number_ = 0;
};

}  // namespace

std::unique_ptr<Input> open_decoded_input(ByteSource source, const char* kind,
                                          const std::optional<Format>& raw) {
  return std::make_unique<DecodedInput>(std::move(source), kind, raw);
}

}  // namespace twinproof::video
