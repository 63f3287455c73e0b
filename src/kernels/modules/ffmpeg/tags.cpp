#include "kernels/modules/ffmpeg/tags.h"

#include <fmt/format.h>

#include <cstring>

namespace twinproof::ffmpeg {
namespace {

using video::Chroma;

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
}

video::Matrix matrix_of(AVColorSpace space) {
  using enum video::Matrix;
  if (space == AVCOL_SPC_UNSPECIFIED || space == AVCOL_SPC_RESERVED || space == AVCOL_SPC_RGB)
    return kUnstated;
  if (space == AVCOL_SPC_BT470BG || space == AVCOL_SPC_SMPTE170M) return kBt601;
  return space == AVCOL_SPC_BT709 ? kBt709 : space == AVCOL_SPC_BT2020_NCL ? kBt2020 : kOther;
}

video::Transfer transfer_of(AVColorTransferCharacteristic curve) {
  using enum video::Transfer;
  if (curve == AVCOL_TRC_UNSPECIFIED || curve == AVCOL_TRC_RESERVED || curve == AVCOL_TRC_RESERVED0)
    return kUnstated;
  return curve == AVCOL_TRC_SMPTE2084 ? kPq : curve == AVCOL_TRC_ARIB_STD_B67 ? kHlg : kSdr;
}

video::Gamut gamut_of(AVColorPrimaries primaries) {
  using enum video::Gamut;
  if (primaries == AVCOL_PRI_UNSPECIFIED || primaries == AVCOL_PRI_RESERVED ||
      primaries == AVCOL_PRI_RESERVED0)
    return kUnstated;
  if (primaries == AVCOL_PRI_SMPTE431 || primaries == AVCOL_PRI_SMPTE432) return kP3;
  return primaries == AVCOL_PRI_BT2020 ? kBt2020 : kBt709;
}

/// A frame's own tag goes over its container's.
video::Colour colour_of(const AVFrame& frame, const AVCodecParameters& container) {
  const auto either = []<class Tag>(Tag own, Tag theirs) { return own == Tag::kUnstated ? theirs : own; };
  const auto range_of = [](AVColorRange range) {
    return range == AVCOL_RANGE_JPEG   ? video::Range::kFull
           : range == AVCOL_RANGE_MPEG ? video::Range::kLimited
                                       : video::Range::kUnstated;
  };
  const bool is_jpeg = std::string_view(layout_of(frame).name).starts_with("yuvj");
  return {
      is_jpeg ? video::Range::kFull : either(range_of(frame.color_range), range_of(container.color_range)),
      either(matrix_of(frame.colorspace), matrix_of(container.color_space)),
      either(transfer_of(frame.color_trc), transfer_of(container.color_trc)),
      either(gamut_of(frame.color_primaries), gamut_of(container.color_primaries))};
}

std::span<const uint8_t> display_matrix_of(const AVFrame& frame, const AVStream& stream) {
  if (const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX))
    return {own->data, own->size};
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 0)
  const AVPacketSideData* found = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return found == nullptr ? std::span<const uint8_t>() : std::span<const uint8_t>(found->data, found->size);
#else
  size_t size = 0;
  const uint8_t* found = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
  return {found, size};
#endif
}

/// The matrix takes a point (x, y) to (m₀x + m₃y, m₁x + m₄y).
std::optional<video::Orientation> orientation_of(std::span<const uint8_t> bytes) {
  std::array<int32_t, 9> m{};
  if (bytes.size() < sizeof m) return video::Orientation{};
  std::memcpy(m.data(), bytes.data(), sizeof m);
  const auto is_nothing_beside = [](int64_t small, int64_t large) {
    return 100 * std::abs(small) <= std::abs(large);
  };
  if (is_nothing_beside(m[1], m[0]) && is_nothing_beside(m[3], m[4]))
    return video::Orientation{false, m[0] < 0, m[4] < 0};
  if (is_nothing_beside(m[0], m[1]) && is_nothing_beside(m[4], m[3]))
    return video::Orientation{true, m[3] < 0, m[1] < 0};
  return std::nullopt;
}

}  // namespace

video::StreamHeader header_of(const AVFrame& frame, const AVStream& stream) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  const int depth = layout.comp[0].depth;
  if ((layout.flags & ~(AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_BE)) != 0 ||
      depth < 8 || depth > 16 || std::string_view(layout.name).starts_with("xyz")) {
    throw Error(
        fmt::format("the pixel format {} is not supported; convert it to YUV or grey with ffmpeg's -pix_fmt",
                    layout.name));
  }
  const bool is_grey = layout.nb_components < video::kPlanes;
  const Chroma chroma = is_grey                     ? Chroma::k420
                        : layout.log2_chroma_w == 0 ? Chroma::k444
                        : layout.log2_chroma_h == 0 ? Chroma::k422
                                                    : Chroma::k420;
  video::StreamHeader header{
      .format = {{frame.width, frame.height}, depth > 12 ? 16 : depth + depth % 2, chroma},
      .stored_planes = is_grey ? 1 : video::kPlanes,
      .colour = colour_of(frame, *stream.codecpar),
      .orientation = orientation_of(display_matrix_of(frame, stream)),
      .is_decoded = true};
#ifdef AV_FRAME_FLAG_INTERLACED
  header.interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  header.interlaced = frame.interlaced_frame != 0;
#endif
  return header;
}

bool is_laid_out_as(const AVFrame& frame, const video::StreamHeader& header) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  const AVPixFmtDescriptor& ours = *av_pix_fmt_desc_get(pixel_format_of(header.format));
  for (int i = 0; i < header.stored_planes; ++i) {
    const AVComponentDescriptor& own = layout.comp[i];
    if (own.plane != i || own.shift != 0 || own.step != ours.comp[i].step || own.depth != ours.comp[i].depth)
      return false;
  }
  return (layout.flags & AV_PIX_FMT_FLAG_BE) == 0 &&
         (header.stored_planes == 1 ||
          (layout.log2_chroma_w == ours.log2_chroma_w && layout.log2_chroma_h == ours.log2_chroma_h));
}

}  // namespace twinproof::ffmpeg
