#include "kernels/modules/ffmpeg/units.h"

namespace twinproof::ffmpeg {

Owned<AVBSFContext> start_code_filter(const AVCodecParameters& stream) {
  const AVBitStreamFilter* kind =
      av_bsf_get_by_name(stream.codec_id == AV_CODEC_ID_H264 ? "h264_mp4toannexb" : "hevc_mp4toannexb");
  AVBSFContext* made = nullptr;
  check(kind == nullptr ? AVERROR_BSF_NOT_FOUND : av_bsf_alloc(kind, &made), "add start codes");
  Owned<AVBSFContext> filter = own(made);
  check(avcodec_parameters_copy(filter->par_in, &stream), "add start codes");
  check(av_bsf_init(made), "add start codes");
  return filter;
}

std::vector<std::string_view> units_of(const uint8_t* data, int size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  constexpr std::string_view kStartCode("\0\0\1", 3);
  std::vector<std::string_view> units;
  for (size_t start = bytes.find(kStartCode); start != std::string_view::npos;) {
    const size_t end = bytes.find(kStartCode, start += kStartCode.size());
    const std::string_view unit = bytes.substr(start, end - start);
    if (const size_t last = unit.find_last_not_of('\0'); last != std::string_view::npos)
      units.push_back(unit.substr(0, last + 1));
    start = end;
  }
  return units;
}

}  // namespace twinproof::ffmpeg
