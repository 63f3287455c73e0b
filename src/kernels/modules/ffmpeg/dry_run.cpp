#include "kernels/modules/ffmpeg/dry_run.h"

extern "C" {
#include <libavcodec/vdpau.h>
}

namespace twinproof::ffmpeg {
namespace {

template <class... Arguments>
VdpStatus do_nothing(Arguments... /*arguments*/) {
  return VDP_STATUS_OK;
}

template <class Kind, class... Limits>
VdpStatus have_no_limits(VdpDevice /*device*/, Kind /*kind*/, VdpBool* is_supported, Limits... limits) {
  *is_supported = VDP_TRUE;
  ((*limits = INT32_MAX), ...);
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
      return give<VdpDecoderCreate>(do_nothing, address);
    case VDP_FUNC_ID_DECODER_RENDER:
      return give<VdpDecoderRender>(do_nothing, address);
    case VDP_FUNC_ID_DECODER_DESTROY:
      return give<VdpDecoderDestroy>(do_nothing, address);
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
}

}  // namespace twinproof::ffmpeg
