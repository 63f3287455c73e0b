#include "kernels/modules/ffmpeg/nvdec.h"

#include <ffnvcodec/dynlink_cuda.h>
// It needs the one above.
#include <ffnvcodec/dynlink_nvcuvid.h>
#include <fmt/format.h>

#include <deque>
#include <mutex>

#include "base/shared_library.h"

/// The driver's function of that name, whose type the header calls t<name>.
#define TP_CUVID(name) cuvid_library().function<t##name>(#name)

namespace twinproof::ffmpeg {
namespace {

const base::SharedLibrary& cuvid_library() {
  static const base::SharedLibrary kLibrary("libnvcuvid.so.1");
  return kLibrary;
}

void require(CUresult status, const char* action) {
  if (status != CUDA_SUCCESS)
    throw Error(fmt::format("NVDEC could not {} (error {})", action, static_cast<int>(status)));
}

cudaVideoCodec codec_of(AVCodecID codec) {
  return codec == AV_CODEC_ID_H264 ? cudaVideoCodec_H264 : cudaVideoCodec_HEVC;
}

}  // namespace

struct Nvdec::State {
  gpu::Device& device;
  gpu::Stream& stream;
  cudaVideoCodec codec;
  video::Format format;
  std::vector<uint8_t> parameter_sets;

  CUvideoparser parser = nullptr;
  CUvideodecoder decoder = nullptr;
  CUVIDDECODECREATEINFO layout{};
  std::vector<int> decoded;  // The surfaces that this packet has filled.
  struct Queued {
    int surface;
    Take take;
  };
  std::deque<Queued> queue;
  std::exception_ptr error;

  /// Makes one of the parser's callbacks, which no exception may cross.
  template <auto kMember, class Argument>
  static int callback(void* self, Argument* argument) noexcept {
    auto& state = *static_cast<State*>(self);
    try {
      return (state.*kMember)(*argument);
    } catch (...) {
      state.error = std::current_exception();
      return 0;
    }
  }

  /// Returns how many surfaces the parser may use.
  int begin_sequence(const CUVIDEOFORMAT& stated) {
    const auto& area = stated.display_area;
    if (codec == cudaVideoCodec_H264 && stated.progressive_sequence == 0) throw Error("it is interlaced");
    if (area.left != 0 || area.top != 0 || video::Size{area.right, area.bottom} != format.size ||
        stated.chroma_format != cudaVideoChromaFormat_420 ||
        stated.bit_depth_luma_minus8 + 8 != format.depth ||
        stated.bit_depth_chroma_minus8 + 8 != format.depth)
      throw Error("NVDEC reads another format in it");
    if (decoder == nullptr) create_decoder(stated);
    if (stated.coded_width != layout.ulWidth || stated.coded_height != layout.ulHeight ||
        stated.min_num_decode_surfaces > layout.ulNumDecodeSurfaces)
      throw Error("its coded format changes");
    return static_cast<int>(layout.ulNumDecodeSurfaces);
  }

  /// The output has the coded size, so that nothing is scaled.
  void create_decoder(const CUVIDEOFORMAT& stated) {
    layout.CodecType = codec;
    layout.ChromaFormat = stated.chroma_format;
    layout.bitDepthMinus8 = stated.bit_depth_luma_minus8;
    layout.OutputFormat = format.depth > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
    layout.ulWidth = layout.ulMaxWidth = layout.ulTargetWidth = stated.coded_width;
    layout.ulHeight = layout.ulMaxHeight = layout.ulTargetHeight = stated.coded_height;
    layout.ulNumDecodeSurfaces = stated.min_num_decode_surfaces + kAhead;
    layout.ulNumOutputSurfaces = 1;
    layout.ulCreationFlags = cudaVideoCreate_PreferCUVID;
    layout.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
    // Sessions that open side by side all finish late. In turn, the first can work while the others open.
    static std::mutex opening;
    const std::scoped_lock lock(opening);
    require(TP_CUVID(cuvidCreateDecoder)(&decoder, &layout), "open a session");
  }

  int decode_picture(CUVIDPICPARAMS& picture) {
    if (decoder == nullptr || picture.field_pic_flag != 0) throw Error("NVDEC finds no whole picture");
    // The parser does not know which pictures we have yet to read.
    while (std::ranges::count(queue, picture.CurrPicIdx, &Queued::surface) > 0) lend_next();
    require(TP_CUVID(cuvidDecodePicture)(decoder, &picture), "decode a picture");
    decoded.push_back(picture.CurrPicIdx);
    return 1;
  }

  void parse(std::span<const uint8_t> bytes) {
    std::vector<uint8_t> first;
    if (parser == nullptr) {
      CUVIDPARSERPARAMS settings{};
      settings.CodecType = codec;
      settings.ulMaxNumDecodeSurfaces = 1;
      settings.pUserData = this;
      settings.pfnSequenceCallback = callback<&State::begin_sequence>;
      settings.pfnDecodePicture = callback<&State::decode_picture>;
      require(TP_CUVID(cuvidCreateVideoParser)(&parser, &settings), "make a parser");
      first = parameter_sets;
      first.insert(first.end(), bytes.begin(), bytes.end());
      bytes = first;
    }
    decoded.clear();
    CUVIDSOURCEDATAPACKET packet{CUVID_PKT_ENDOFPICTURE, bytes.size(), bytes.data(), 0};
    const CUresult status = TP_CUVID(cuvidParseVideoData)(parser, &packet);
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
    require(status, "parse a picture");
    if (decoded.size() != 1) throw Error("NVDEC does not find one picture in each packet");
  }

  void lend_next() {
    if (queue.empty()) throw Error("NVDEC has no picture to give");
    const auto [surface, take] = std::move(queue.front());
    queue.pop_front();
    CUVIDPROCPARAMS processing{};
    processing.progressive_frame = 1;
    processing.output_stream = static_cast<CUstream>(stream.handle());
    unsigned long long address = 0;
    unsigned pitch = 0;
    require(TP_CUVID(cuvidMapVideoFrame64)(decoder, surface, &address, &pitch, &processing), "map a picture");
    const auto unmap = [&](const void* /*luma*/) { TP_CUVID(cuvidUnmapVideoFrame64)(decoder, address); };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
    const std::unique_ptr<const std::byte, decltype(unmap)> luma(reinterpret_cast<const std::byte*>(address),
                                                                 unmap);
    CUVIDGETDECODESTATUS outcome{};
    require(TP_CUVID(cuvidGetDecodeStatus)(decoder, surface, &outcome), "tell whether a picture is sound");
    if (outcome.decodeStatus != cuvidDecodeStatus_Success) throw Error("NVDEC found a fault in a picture");
    take({luma.get(), pitch, format.size},
         {luma.get() + pitch * layout.ulTargetHeight, pitch, format.plane_size(1)});
  }
};

int Nvdec::engines(gpu::Device& device, AVCodecID codec, const video::Format& format) {
  CUVIDDECODECAPS limits{};
  limits.eCodecType = codec_of(codec);
  limits.eChromaFormat = cudaVideoChromaFormat_420;
  limits.nBitDepthMinus8 = format.depth - 8;
  device.while_current([&] { require(TP_CUVID(cuvidGetDecoderCaps)(&limits), "be found"); });
  const auto [width, height] = format.size;
  if (limits.bIsSupported == 0 || format.chroma != video::Chroma::k420 || width < limits.nMinWidth ||
      height < limits.nMinHeight || std::cmp_greater(width, limits.nMaxWidth) ||
      std::cmp_greater(height, limits.nMaxHeight))
    throw Error("this card's NVDEC does not take its format");
  return std::max<int>(limits.nNumNVDECs, 1);
}

Nvdec::Nvdec(gpu::Device& device, gpu::Stream& stream, const AVCodecParameters& parameters,
             const video::Format& format)
    : state_(new State{device,
                       stream,
                       codec_of(parameters.codec_id),
                       format,
                       {parameters.extradata, parameters.extradata + parameters.extradata_size}}) {}

Nvdec::~Nvdec() {
  restart();
  if (state_->decoder != nullptr)
    state_->device.while_current([&] { TP_CUVID(cuvidDestroyDecoder)(state_->decoder); });
}

void Nvdec::restart() {
  state_->queue.clear();
  if (state_->parser != nullptr) TP_CUVID(cuvidDestroyVideoParser)(std::exchange(state_->parser, nullptr));
}

void Nvdec::submit(const AVPacket& packet, Take take) {
  state_->device.while_current([&] { state_->parse({packet.data, static_cast<size_t>(packet.size)}); });
  state_->queue.push_back({state_->decoded[0], std::move(take)});
}

void Nvdec::lend_next() {
  state_->device.while_current([&] { state_->lend_next(); });
}

}  // namespace twinproof::ffmpeg
