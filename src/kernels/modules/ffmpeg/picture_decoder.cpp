#include "kernels/modules/ffmpeg/picture_decoder.h"

#include <fmt/format.h>

#include "kernels/modules/ffmpeg/dry_run.h"

namespace twinproof::ffmpeg {

PictureDecoder::PictureDecoder(const AVCodec& codec, const AVCodecParameters& parameters,
                               AVRational time_base, int threads)
    : codec_(own(avcodec_alloc_context3(&codec))) {
  check(avcodec_parameters_to_context(codec_.get(), &parameters), "set up its decoder");
  codec_->pkt_timebase = time_base;
  codec_->thread_count = threads == kDryRun ? 1 : threads;
  codec_->flags |= AV_CODEC_FLAG_BITEXACT | AV_CODEC_FLAG_UNALIGNED | AV_CODEC_FLAG_OUTPUT_CORRUPT;
  codec_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  complaints_.listen_to(*codec_);
  if (threads == kDryRun) make_dry(*codec_);
  check(avcodec_open2(codec_.get(), nullptr, nullptr), "open its decoder");
}

Owned<AVFrame> PictureDecoder::next(Packets& packets) {
  Owned<AVFrame> frame = own(av_frame_alloc());
  int code = 0;
  while ((code = avcodec_receive_frame(codec_.get(), frame.get())) == AVERROR(EAGAIN)) {
    const bool more = packets.read(*packet_);
    if (more) {
      last_decoding_time_ = packet_->dts;
      complaints_.expect(*codec_, *packet_);
    }
    code = avcodec_send_packet(codec_.get(), more ? packet_.get() : nullptr);
    if (code < 0) break;
  }
  if (codec_->hwaccel_context != nullptr) check_dry_slices();
  // No packet is shown before it is decoded, so nothing is missing up to the last sound one's decoding time.
  const bool precedes_loss = code >= 0 && frame->pts != AV_NOPTS_VALUE && frame->pts <= last_decoding_time_;
  if (!packets.damage().empty() && !precedes_loss) throw Error("the file is damaged: " + packets.damage());
  std::string damage = complaints_.up_to(code < 0 ? AV_NOPTS_VALUE : frame->pts);
  if (code < 0 && code != AVERROR_EOF) damage = error_text(code);
  if (!damage.empty()) {
    throw Error(
        fmt::format("the video stream is damaged here or soon after ({}); to score FFmpeg's repair of it, "
                    "decode it first: {}",
                    damage, video::kDecodeCommand));
  }
  if (code == AVERROR_EOF) return nullptr;
  if (frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0)
    throw Error("the video stream is damaged: the decoder had to make up part of the picture");
  if (frame->format == AV_PIX_FMT_VDPAU) frame->format = codec_->sw_pix_fmt;
  return frame;
}

}  // namespace twinproof::ffmpeg
