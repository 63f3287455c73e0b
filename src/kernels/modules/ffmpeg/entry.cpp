// The only function that the FFmpeg module exports.
#include "kernels/modules/ffmpeg/complaints.h"
#include "kernels/modules/ffmpeg/demuxer.h"
#include "twinproof/version.h"

extern "C" __attribute__((visibility("default"))) const twinproof::video::FfmpegTable* twinproof_ffmpeg() {
  using namespace twinproof;
  static constexpr video::FfmpegTable kTable{kVersion, ffmpeg::Demuxer::recognises, ffmpeg::open_decoder,
                                             ffmpeg::extent_of, ffmpeg::make_scaler};
  av_log_set_callback([](void* context, int level, const char* format, va_list arguments) {
    // At most one of them reads the arguments.
    ffmpeg::Demuxer::overhear(context, level, format, arguments);
    ffmpeg::Complaints::overhear(context, level, format, arguments);
  });
  return &kTable;
}
