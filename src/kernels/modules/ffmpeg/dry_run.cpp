#include "kernels/modules/ffmpeg/dry_run.h"

extern "C" {
#include <libavcodec/vdpau.h>
}

#include "kernels/modules/ffmpeg/syntax/slices.h"

namespace twinproof::ffmpeg {
namespace {

/// A handle has 32 bits, which hold all that a decoder's pictures do not say.
struct DecoderHandle {
  uint32_t width : 15;
  uint32_t height : 15;
  uint32_t is_hevc : 2;
};

thread_local std::exception_ptr slice_fault;

VdpStatus create_decoder(VdpDevice /*device*/, VdpDecoderProfile profile, uint32_t width, uint32_t height,
                         uint32_t /*references*/, VdpDecoder* made) {
  *made = std::bit_cast<VdpDecoder>(
      DecoderHandle{width, height, profile >= VDP_DECODER_PROFILE_HEVC_MAIN ? 1U : 0U});
  return VDP_STATUS_OK;
}

/// FFmpeg gives each start code a buffer of its own.
VdpStatus parse_picture(VdpDecoder decoder, VdpVideoSurface /*surface*/, const VdpPictureInfo* picture,
                        uint32_t count, const VdpBitstreamBuffer* buffers) noexcept {
  const auto handle = std::bit_cast<DecoderHandle>(decoder);
  try {
    syntax::Slices slices;
    for (uint32_t i = 1; i < count; i += 2)
      slices.emplace_back(static_cast<const uint8_t*>(buffers[i].bitstream), buffers[i].bitstream_bytes);
    if (handle.is_hevc != 0) {
      syntax::check_hevc(*static_cast<const VdpPictureInfoHEVC*>(picture), slices);
    } else {
      const video::Size size{static_cast<int>(handle.width), static_cast<int>(handle.height)};
      syntax::check_h264(*static_cast<const VdpPictureInfoH264*>(picture), size, slices);
    }
  } catch (...) {
    slice_fault = std::current_exception();
  }
  return VDP_STATUS_OK;
}

VdpStatus destroy_decoder(VdpDecoder /*decoder*/) { return VDP_STATUS_OK; }

template <class Kind, class... Limits>
VdpStatus have_no_limits(VdpDevice /*device*/, Kind /*kind*/, VdpBool* is_supported, Limits... limits) {
  *is_supported = VDP_TRUE;
  ((*limits = INT16_MAX), ...);
  return VDP_STATUS_OK;
}

VdpStatus tell_name(const char** name) {
  *name = "twinproof";
  return VDP_STATUS_OK;
}

template <class Function>
VdpStatus give(Function* function, void** address) {
  *address = reinterpret_cast<void*>(function);
  return VDP_STATUS_OK;
}

VdpStatus find_function(VdpDevice /*device*/, VdpFuncId id, void** address) {
  switch (id) {
    case VDP_FUNC_ID_GET_INFORMATION_STRING:
      return give<VdpGetInformationString>(tell_name, address);
    case VDP_FUNC_ID_VIDEO_SURFACE_QUERY_CAPABILITIES:
      return give<VdpVideoSurfaceQueryCapabilities>(have_no_limits, address);
    case VDP_FUNC_ID_DECODER_QUERY_CAPABILITIES:
      return give<VdpDecoderQueryCapabilities>(have_no_limits, address);
    case VDP_FUNC_ID_DECODER_CREATE:
      return give<VdpDecoderCreate>(create_decoder, address);
    case VDP_FUNC_ID_DECODER_RENDER:
      return give<VdpDecoderRender>(parse_picture, address);
    case VDP_FUNC_ID_DECODER_DESTROY:
      return give<VdpDecoderDestroy>(destroy_decoder, address);
    default:
      return VDP_STATUS_INVALID_FUNC_ID;
  }
}

int make_empty_frame(AVCodecContext* /*codec*/, AVFrame* frame, int /*flags*/) {
  frame->buf[0] = av_buffer_alloc(1);
  if (frame->buf[0] == nullptr) return AVERROR(ENOMEM);
  frame->data[0] = frame->data[3] = frame->buf[0]->data;
  return 0;
}

}  // namespace

void make_dry(AVCodecContext& codec) {
  check(av_vdpau_bind_context(&codec, 0, find_function, AV_HWACCEL_FLAG_IGNORE_LEVEL), "set up a dry run");
  codec.get_buffer2 = make_empty_frame;
  slice_fault = nullptr;
}

void check_dry_slices() {
  if (slice_fault) std::rethrow_exception(std::exchange(slice_fault, nullptr));
}

}  // namespace twinproof::ffmpeg
