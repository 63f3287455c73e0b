#include "kernels/modules/ffmpeg/scaler.h"

#include <fmt/format.h>

namespace twinproof::ffmpeg {
namespace {

class SwScaler final : public video::FrameScaler {
 public:
  SwScaler(const video::Format& from, const video::Format& to, const std::string& filter)
      : from_(from),
        to_(to),
        resampler_(from.size, pixel_format_of(from), to, filter),
        scaled_(resampler_.make_frame()) {}

  void scale(const video::PlaneTargets& from, const video::PlaneTargets& to) override {
    std::array<const uint8_t*, 4> planes{};
    std::array<int, 4> pitches{};
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      planes[plane] = reinterpret_cast<const uint8_t*>(from[plane]);
      pitches[plane] = static_cast<int>(from_.row_bytes(plane));
    }
    resampler_.run(planes.data(), pitches.data(), *scaled_);
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      if (to[plane] == nullptr) continue;
      const auto row_bytes = static_cast<int>(to_.row_bytes(plane));
      av_image_copy_plane(reinterpret_cast<uint8_t*>(to[plane]), row_bytes, scaled_->data[plane],
                          scaled_->linesize[plane], row_bytes, to_.plane_size(plane).height);
    }
  }

 private:
  video::Format from_;
  video::Format to_;
  Resampler resampler_;
  Owned<AVFrame> scaled_;
};

}  // namespace

AVPixelFormat pixel_format_of(const video::Format& format) {
  const char* chroma = std::array{"420", "422", "444"}.at(static_cast<size_t>(format.chroma));
  return av_get_pix_fmt(
      fmt::format("yuv{}p{}", chroma, format.depth > 8 ? fmt::format("{}le", format.depth) : "").c_str());
}

Resampler::Resampler(video::Size size, AVPixelFormat pixels, const video::Format& to,
                     const std::string& filter)
    : height_(size.height), to_(to) {
  const std::string action =
      fmt::format("scale {}x{} to {}x{}", size.width, size.height, to.size.width, to.size.height);
  // libswscale takes these two kinds for full range, and would change that.
  const std::string_view name = av_get_pix_fmt_name(pixels);
  const bool counts_as_full =
      name.starts_with("yuvj") || av_pix_fmt_desc_get(pixels)->nb_components < video::kPlanes;
  // Without the two flags, the result depends on the instruction set.
  const std::string options = fmt::format(
      "srcw={}:srch={}:dstw={}:dsth={}:src_format={}:dst_format={}:dst_range={:d}:sws_flags={}+accurate_rnd+"
      "bitexact",
      size.width, size.height, to.size.width, to.size.height, name, av_get_pix_fmt_name(pixel_format_of(to)),
      counts_as_full, filter);
  check(av_set_options_string(context_.get(), options.c_str(), "=", ":"), action);
  check(sws_init_context(context_.get(), nullptr, nullptr), action);
}

Owned<AVFrame> Resampler::make_frame() const {
  Owned<AVFrame> frame = own(av_frame_alloc());
  frame->width = to_.size.width;
  frame->height = to_.size.height;
  frame->format = pixel_format_of(to_);
  check(av_frame_get_buffer(frame.get(), 0), "allocate a frame");
  return frame;
}

void Resampler::run(const uint8_t* const* planes, const int* pitches, AVFrame& to) const {
  check(sws_scale(context_.get(), planes, pitches, 0, height_, to.data, to.linesize), "scale a frame");
}

std::unique_ptr<video::FrameScaler> make_scaler(const video::Format& from, const video::Format& to,
                                                const std::string& filter) {
  return std::make_unique<SwScaler>(from, to, filter);
}

}  // namespace twinproof::ffmpeg
