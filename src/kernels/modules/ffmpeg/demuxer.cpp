#include "kernels/modules/ffmpeg/demuxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <span>

namespace twinproof::ffmpeg {
namespace {

constexpr const char* kFormats =
    "mov,matroska,ivf,avi,nut,flv,mxf,mpegts,mpeg,h264,hevc,vvc,av1,obu,mpegvideo,m4v";
constexpr int kBufferBytes = 1 << 16;

int refuse_to_open(AVFormatContext* /*format*/, AVIOContext** /*io*/, const char* /*url*/, int /*flags*/,
                   AVDictionary** /*options*/) {
  return AVERROR(EPERM);
}

}  // namespace

bool Demuxer::recognises(std::string_view start) {
  std::string padded(start);
  padded.append(AVPROBE_PADDING_SIZE, '\0');
  const AVProbeData data{"", reinterpret_cast<unsigned char*>(padded.data()), static_cast<int>(start.size())};
  int score = AVPROBE_SCORE_RETRY;
  const AVInputFormat* format = av_probe_input_format2(&data, 1, &score);
  return format != nullptr && av_match_list(format->name, kFormats, ',') > 0;
}

void Demuxer::overhear(void* context, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_ERROR || context == nullptr ||
      *static_cast<const AVClass**>(context) != avformat_get_class())
    return;
  // The process may have other demuxers than ours.
  if (const auto& reader = *static_cast<AVFormatContext*>(context); reader.io_open == refuse_to_open)
    static_cast<Demuxer*>(reader.opaque)->note(log_text(format, arguments));
}

void Demuxer::note(std::string damage) {
  if (damage_.empty()) damage_ = std::move(damage);
}

int Demuxer::read_bytes(void* self, uint8_t* to, int count) {
  auto& demuxer = *static_cast<Demuxer*>(self);
  try {
    const size_t got = demuxer.bytes_.read(reinterpret_cast<std::byte*>(to), count);
    return got > 0 ? static_cast<int>(got) : AVERROR_EOF;
  } catch (const std::exception& error) {
    demuxer.note(error.what());
    return AVERROR(EIO);
  }
}

/// libavformat makes every other kind of seek one of these two.
int64_t Demuxer::seek_bytes(void* self, int64_t offset, int whence) {
  const video::EncodedBytes& bytes = static_cast<Demuxer*>(self)->bytes_;
  if ((whence & AVSEEK_SIZE) != 0) return static_cast<int64_t>(*bytes.size);
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  bytes.seek(offset);
  return offset;
}

Demuxer::Demuxer(video::EncodedBytes bytes) : bytes_(std::move(bytes)) {
  auto* buffer = static_cast<unsigned char*>(av_malloc(kBufferBytes));
  if (buffer == nullptr) throw std::bad_alloc();
  io_ = own(avio_alloc_context(buffer, kBufferBytes, 0, this, read_bytes, nullptr,
                               bytes_.seek ? seek_bytes : nullptr));
  open_format();
  choose_stream();
}

void Demuxer::open_format() {
  AVFormatContext* format = own(avformat_alloc_context()).release();
  format->opaque = this;
  format->pb = io_.get();
  format->io_open = refuse_to_open;
  format->format_whitelist = av_strdup(kFormats);
  format->protocol_whitelist = av_strdup("none");
  int code = avformat_open_input(&format, "", nullptr, nullptr);  // frees it on failure
  format_.reset(format);
  if (code >= 0) {
    damage_.clear();  // what a header survives, such as a broken tag, costs no frame
    code = avformat_find_stream_info(format, nullptr);
  }
  if (code < 0) note(error_text(code));
  if (damage_.empty()) return;
  const bool needs_seeking =
      !bytes_.seek && format != nullptr && av_match_name("mov", format->iformat->name) != 0;
  throw Error(fmt::format(
      "FFmpeg could not read it: {}{}", damage_,
      needs_seeking ? "; an MP4 can come through a pipe only if it was written with -movflags +faststart"
                    : "; ffmpeg -i on the file says more"));
}

void Demuxer::choose_stream() {
  for (AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
    stream->discard = AVDISCARD_ALL;
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO ||
        (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0)
      continue;
    if (stream_ == nullptr) stream_ = stream;
  }
  if (stream_ == nullptr) throw Error("it has no video stream");
  stream_->discard = AVDISCARD_DEFAULT;
  codec_ = avcodec_find_decoder(stream_->codecpar->codec_id);
  if (codec_ == nullptr)
    throw Error(
        fmt::format("this FFmpeg has no decoder for {}", avcodec_get_name(stream_->codecpar->codec_id)));
}

std::optional<double> Demuxer::frame_rate() const {
  // For a bare bitstream FFmpeg makes one up.
  if ((format_->iformat->flags & AVFMT_NOTIMESTAMPS) != 0) return std::nullopt;
  const AVRational rate = av_guess_frame_rate(format_.get(), stream_, nullptr);
  return rate.num > 0 && rate.den > 0 ? std::optional(av_q2d(rate)) : std::nullopt;
}

bool Demuxer::read(AVPacket& packet) {
  while (damage_.empty()) {
    av_packet_unref(&packet);
    const int code = av_read_frame(format_.get(), &packet);
    if (code == AVERROR_EOF) break;
    if (code < 0) note(error_text(code));
    if (code < 0 || packet.stream_index != stream_->index) continue;
    if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0) note("a packet is cut short or corrupt");
    if (damage_.empty()) return true;
  }
  return false;
}

video::Extent extent_of(video::EncodedBytes bytes) {
  Demuxer demuxer(std::move(bytes));
  const Owned<AVPacket> packet = own(av_packet_alloc());
  std::vector<double> times;
  video::Extent extent;
  while (demuxer.read(*packet)) {
    if ((packet->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    ++extent.frames;
    if (const int64_t time = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
        time != AV_NOPTS_VALUE)
      times.push_back(static_cast<double>(time) * av_q2d(demuxer.stream().time_base));
  }
  if (times.size() < 2) return extent;
  std::ranges::sort(times);
  extent.seconds = times.back() - times.front();
  const double mean = extent.seconds / static_cast<double>(times.size() - 1);
  extent.is_even = std::ranges::adjacent_find(times, [&](double a, double b) {
                     return std::abs(b - a - mean) > mean / 2;
                   }) == times.end();
  return extent;
}

}  // namespace twinproof::ffmpeg
