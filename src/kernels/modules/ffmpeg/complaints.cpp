#include "kernels/modules/ffmpeg/complaints.h"

#include <algorithm>

namespace twinproof::ffmpeg {
namespace {

/// Its address marks our decoders, of which the process may have others.
AVPixelFormat first_format(AVCodecContext* codec, const AVPixelFormat* formats) {
  if (codec->hwaccel_context == nullptr) return avcodec_default_get_format(codec, formats);
  while (*formats != AV_PIX_FMT_VDPAU && *formats != AV_PIX_FMT_NONE) ++formats;  // for a dry run
  return *formats;
}

/// Messages with these words are about data beside the picture, or about a reference that nothing uses.
constexpr std::array<std::string_view, 4> kHarmless = {"SEI", "APP fields", "VUI",
                                                       "mmco: unref short failure"};

}  // namespace

void Complaints::overhear(void* context, int level, const char* format, va_list arguments) {
  // A frame's own flag of concealment may come too late, if another thread has handed the frame out.
  const bool tells_of_damage = level <= AV_LOG_ERROR || std::string_view(format).starts_with("concealing");
  if (!tells_of_damage || context == nullptr || *static_cast<const AVClass**>(context) != avcodec_get_class())
    return;
  const auto& codec = *static_cast<AVCodecContext*>(context);
  if (codec.get_format != first_format || codec.opaque == nullptr) return;
  const std::string message = log_text(format, arguments);
  if (std::ranges::any_of(kHarmless,
                          [&](std::string_view words) { return message.find(words) != std::string::npos; }))
    return;
  Entry& entry = *static_cast<Entry*>(codec.opaque);
  const std::scoped_lock lock(entry.owner->mutex_);
  if (entry.message.empty()) entry.message = message;
}

void Complaints::listen_to(AVCodecContext& codec) {
  codec.get_format = first_format;
  for (Entry& entry : entries_) entry.owner = this;
}

void Complaints::expect(AVCodecContext& codec, const AVPacket& packet) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[sent_++ % entries_.size()];
  if (oldest_.empty()) oldest_ = entry.message;
  entry.message.clear();
  entry.pts = packet.pts;
  codec.opaque = &entry;  // The thread that takes the packet gets a copy of this.
}

std::string Complaints::up_to(int64_t pts) {
  const std::scoped_lock lock(mutex_);
  if (!oldest_.empty()) return oldest_;
  for (size_t n = sent_ - std::min(sent_, entries_.size()); n < sent_; ++n) {
    const Entry& entry = entries_[n % entries_.size()];
    if (!entry.message.empty() || (pts != AV_NOPTS_VALUE && entry.pts == pts)) return entry.message;
  }
  return "";
}

}  // namespace twinproof::ffmpeg
