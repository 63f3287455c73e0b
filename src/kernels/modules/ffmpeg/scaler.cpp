#include <fmt/format.h>

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {
namespace {

AVPixelFormat pixel_format_of(const video::Format& format) {
  const char* chroma = std::array{"420", "422", "444"}.at(static_cast<size_t>(format.chroma));
  return av_get_pix_fmt(
      fmt::format("yuv{}p{}", chroma, format.depth > 8 ? fmt::format("{}le", format.depth) : "").c_str());
}

class SwScaler final : public video::FrameScaler {
 public:
  SwScaler(const video::Format& from, video::Size to, const std::string& filter)
      : from_(from), to_{to, from.depth, from.chroma} {
    const std::string action =
        fmt::format("scale {}x{} to {}x{}", from.size.width, from.size.height, to.width, to.height);
    const AVPixelFormat pixels = pixel_format_of(from);
    // Without the two flags, the result depends on the instruction set.
    const std::string options = fmt::format(
        "srcw={0}:srch={1}:dstw={2}:dsth={3}:src_format={4}:dst_format={4}:sws_flags={5}+accurate_rnd+"
        "bitexact",
        from.size.width, from.size.height, to.width, to.height, av_get_pix_fmt_name(pixels), filter);
    check(av_set_options_string(context_.get(), options.c_str(), "=", ":"), action);
    check(sws_init_context(context_.get(), nullptr, nullptr), action);
    scaled_->width = to.width;
    scaled_->height = to.height;
    scaled_->format = pixels;
    check(av_frame_get_buffer(scaled_.get(), 0), action);
  }

  void scale(const video::PlaneTargets& from, const video::PlaneTargets& to) override {
    std::array<const uint8_t*, 4> planes{};
    std::array<int, 4> pitches{};
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      planes[plane] = reinterpret_cast<const uint8_t*>(from[plane]);
      pitches[plane] = static_cast<int>(from_.row_bytes(plane));
    }
    check(sws_scale(context_.get(), planes.data(), pitches.data(), 0, from_.size.height, scaled_->data,
                    scaled_->linesize),
          "scale a frame");
    copy_planes(*scaled_, to_, video::kPlanes, to);
  }

 private:
  video::Format from_;
  video::Format to_;
  Owned<SwsContext> context_ = own(sws_alloc_context());
  Owned<AVFrame> scaled_ = own(av_frame_alloc());  // libswscale writes beyond the ends of rows
};

}  // namespace

std::unique_ptr<video::FrameScaler> make_scaler(const video::Format& from, video::Size to,
                                                const std::string& filter) {
  return std::make_unique<SwScaler>(from, to, filter);
}

}  // namespace twinproof::ffmpeg
