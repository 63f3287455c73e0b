// Built as libnvcuvid.so.1, for machines without a card. It decodes with libavcodec into host memory, which
// the emulated device can read. It reports no damage, since the real one does not report all.
#include <ffnvcodec/dynlink_cuda.h>
// It needs the one above.
#include <ffnvcodec/dynlink_nvcuvid.h>

extern "C" {
#include <libavcodec/avcodec.h>
}

#include <array>
#include <cstring>
#include <vector>

namespace {

struct Parser {
  CUVIDPARSERPARAMS settings;
  AVCodecContext* codec = nullptr;
  AVFrame* picture = av_frame_alloc();
  int pictures = 0;
};

struct Session {
  CUVIDDECODECREATEINFO layout;
  std::vector<std::vector<uint8_t>> surfaces;
  size_t pitch = 0;
};

/// A surface is used again after one, two or three pictures, whether or not it has been read.
constexpr std::array kSurfaces = {0, 0, 1, 2, 1, 0, 2};

int keep_first_picture(AVCodecContext* codec, AVFrame* frame, int flags) {
  const int code = avcodec_default_get_buffer2(codec, frame, flags);
  AVFrame* kept = static_cast<Parser*>(codec->opaque)->picture;
  return code < 0 || kept->data[0] != nullptr ? code : av_frame_ref(kept, frame);
}

template <class Sample>
void interleave(const AVFrame& from, Session& to, int surface) {
  const int shift = sizeof(Sample) == 1 ? 0 : 8 - static_cast<int>(to.layout.bitDepthMinus8);
  for (size_t plane = 0; plane < 3; ++plane) {
    const size_t step = plane == 0 ? 1 : 2;
    for (size_t y = 0; y < to.layout.ulHeight / step; ++y) {
      const auto* source = reinterpret_cast<const Sample*>(from.data[plane] + y * from.linesize[plane]);
      auto* row = reinterpret_cast<Sample*>(
          &to.surfaces.at(surface)[(y + (step - 1) * to.layout.ulHeight) * to.pitch]);
      for (size_t x = 0; x < to.layout.ulWidth / step; ++x) row[x * step + plane / 2] = source[x] << shift;
    }
  }
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS* limits) {
  limits->bIsSupported = limits->eCodecType == cudaVideoCodec_HEVC || limits->nBitDepthMinus8 == 0 ? 1 : 0;
  limits->nNumNVDECs = 3;
  limits->nMaxWidth = limits->nMaxHeight = 4096;
  return CUDA_SUCCESS;
}

CUresult cuvidCreateVideoParser(CUvideoparser* made, CUVIDPARSERPARAMS* settings) {
  auto* parser = new Parser{*settings};
  parser->codec = avcodec_alloc_context3(
      avcodec_find_decoder(settings->CodecType == cudaVideoCodec_H264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC));
  parser->codec->opaque = parser;
  parser->codec->get_buffer2 = keep_first_picture;
  *made = parser;
  return static_cast<CUresult>(avcodec_open2(parser->codec, nullptr, nullptr) == 0 ? 0 : 1);
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
  auto* parser = static_cast<Parser*>(handle);
  avcodec_free_context(&parser->codec);
  av_frame_free(&parser->picture);
  delete parser;
  return CUDA_SUCCESS;
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET* data) {
  auto& parser = *static_cast<Parser*>(handle);
  av_frame_unref(parser.picture);
  AVPacket* packet = av_packet_alloc();
  av_new_packet(packet, static_cast<int>(data->payload_size));
  std::memcpy(packet->data, data->payload, data->payload_size);
  avcodec_send_packet(parser.codec, packet);
  av_packet_free(&packet);
  AVFrame* shown = av_frame_alloc();
  while (avcodec_receive_frame(parser.codec, shown) >= 0) av_frame_unref(shown);
  av_frame_free(&shown);
  if (parser.picture->data[0] == nullptr) return CUDA_SUCCESS;

  CUVIDEOFORMAT format{};
  format.progressive_sequence = 1;
  format.bit_depth_luma_minus8 = format.bit_depth_chroma_minus8 =
      parser.codec->pix_fmt == AV_PIX_FMT_YUV420P10 ? 2 : 0;
  format.coded_width = parser.codec->coded_width;
  format.coded_height = parser.codec->coded_height;
  format.display_area = {0, 0, parser.codec->width, parser.codec->height};
  format.chroma_format = cudaVideoChromaFormat_420;
  format.min_num_decode_surfaces = 3;
  CUVIDPICPARAMS picture{};
  picture.CurrPicIdx = kSurfaces[parser.pictures++ % kSurfaces.size()];
  picture.pBitstreamData = reinterpret_cast<const unsigned char*>(&parser);
  const bool is_done = parser.settings.pfnSequenceCallback(parser.settings.pUserData, &format) != 0 &&
                       parser.settings.pfnDecodePicture(parser.settings.pUserData, &picture) != 0;
  return static_cast<CUresult>(is_done ? 0 : 1);
}

CUresult cuvidCreateDecoder(CUvideodecoder* made, CUVIDDECODECREATEINFO* layout) {
  const size_t pitch = (2 * layout->ulWidth + 511) / 256 * 256;
  const std::vector<uint8_t> surface(pitch * layout->ulHeight * 3 / 2);
  *made = new Session{*layout, std::vector(layout->ulNumDecodeSurfaces, surface), pitch};
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder session) {
  delete static_cast<Session*>(session);
  return CUDA_SUCCESS;
}

CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS* picture) {
  auto& session = *static_cast<Session*>(handle);
  const auto& parser = *reinterpret_cast<const Parser*>(picture->pBitstreamData);
  (session.layout.bitDepthMinus8 == 0 ? interleave<uint8_t> : interleave<uint16_t>)(*parser.picture, session,
                                                                                    picture->CurrPicIdx);
  return CUDA_SUCCESS;
}

CUresult cuvidGetDecodeStatus(CUvideodecoder /*session*/, int /*picture*/, CUVIDGETDECODESTATUS* outcome) {
  outcome->decodeStatus = cuvidDecodeStatus_Success;
  return CUDA_SUCCESS;
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int picture, unsigned long long* address,
                              unsigned* pitch, CUVIDPROCPARAMS* /*processing*/) {
  const auto& session = *static_cast<Session*>(handle);
  *address = reinterpret_cast<uintptr_t>(session.surfaces.at(picture).data());
  *pitch = static_cast<unsigned>(session.pitch);
  return CUDA_SUCCESS;
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder /*session*/, unsigned long long /*address*/) {
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
