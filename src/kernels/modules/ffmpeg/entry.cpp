// The only function that the FFmpeg module exports.
#include "kernels/modules/ffmpeg/demuxer.h"
#include "twinproof/version.h"

extern "C" __attribute__((visibility("default"))) const twinproof::video::FfmpegTable* twinproof_ffmpeg() {
  using namespace twinproof;
  static constexpr video::FfmpegTable kTable{kVersion, ffmpeg::Demuxer::recognises, ffmpeg::open_decoder,
                                             ffmpeg::make_scaler};
  av_log_set_callback(ffmpeg::Demuxer::overhear);
  return &kTable;
}
