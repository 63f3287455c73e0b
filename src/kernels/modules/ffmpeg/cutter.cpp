#include "kernels/modules/ffmpeg/cutter.h"

#include <algorithm>

#include "kernels/modules/ffmpeg/units.h"

namespace twinproof::ffmpeg {
namespace {

/// Starting a decoder takes as long as a few frames do.
constexpr size_t kLeastFrames = 16;
constexpr size_t kMostPartBytes = size_t{128} << 20;

}  // namespace

Cutter::Cutter(video::EncodedBytes bytes) : demuxer_(std::move(bytes)) {
  const AVCodecParameters& stream = *demuxer_.stream().codecpar;
  // The profiles by their numbers in the standards, since FFmpeg's names for them differ by version.
  const bool is_h264 = stream.codec_id == AV_CODEC_ID_H264 && (stream.profile & 0xFF) <= 100;
  const bool is_hevc = stream.codec_id == AV_CODEC_ID_HEVC && (stream.profile == 1 || stream.profile == 2);
  if (!is_h264 && !is_hevc) throw Error("it is neither H.264 up to High nor HEVC Main or Main 10");
  filter_ = start_code_filter(stream);
}

/// Returns whether a part can start with the packet. An H.264 recovery point promises too little for that.
bool Cutter::examine(const AVPacket& packet) const {
  if (packet.pts == AV_NOPTS_VALUE) throw Error("its frames have no timestamps");
  const bool is_hevc = parameters().codec_id == AV_CODEC_ID_HEVC;
  bool is_key = false;
  bool has_new_sets = av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr;
  for (const std::string_view unit : units_of(packet.data, packet.size)) {
    const int type = is_hevc ? unit[0] >> 1 & 63 : unit[0] & 31;
    is_key = is_key || (is_hevc ? type >= 19 && type <= 21 : type == 5);  // IDR, or CRA
    if (is_hevc ? type >= 32 && type <= 34 : type == 7 || type == 8) {    // VPS, SPS, PPS
      const auto known = units_of(parameters().extradata, parameters().extradata_size);
      has_new_sets = has_new_sets || std::ranges::count(known, unit) == 0;
    }
    if (is_hevc && type == 40) throw Error("its pictures have checksums, which only software verifies");
  }
  if (has_new_sets) throw Error("its parameter sets change");
  return is_key;
}

const Cutter::Unit* Cutter::peek(size_t ahead) {
  while (ahead_.size() <= ahead) {
    Owned<AVPacket> packet = own(av_packet_alloc());
    if (!demuxer_.read(*packet)) {
      if (!demuxer_.damage().empty()) throw Error(demuxer_.damage());
      return nullptr;
    }
    check(av_bsf_send_packet(filter_.get(), packet.get()), "add start codes");
    check(av_bsf_receive_packet(filter_.get(), packet.get()), "add start codes");
    const bool is_key = examine(*packet);
    ahead_.push_back({std::move(packet), is_key});
  }
  return &ahead_[ahead];
}

std::optional<Part> Cutter::next(size_t most_frames) {
  Part part{position_};
  int64_t latest = last_time_;
  size_t bytes = 0;
  const auto add = [&](const AVPacket& packet, bool is_shown) {
    Owned<AVPacket>& added = part.packets.emplace_back(own(av_packet_clone(&packet)));
    if (!is_shown) added->flags |= AV_PKT_FLAG_DISCARD;
    if ((added->flags & AV_PKT_FLAG_DISCARD) == 0) part.times.push_back(packet.pts);
    latest = std::max(latest, packet.pts);
    bytes += packet.size;
    if (part.packets.size() > most_frames || bytes > kMostPartBytes)
      throw Error("its key frames are too far apart");
  };
  const auto leads_up_to = [&](size_t ahead, int64_t time) {
    return peek(ahead) != nullptr && peek(ahead)->packet->pts < time;
  };

  Cut end = position_;
  for (bool is_leading = true; const Unit* unit = peek(0); ahead_.pop_front(), ++end.packet) {
    const AVPacket& packet = *unit->packet;
    if (unit->is_key && part.times.size() >= kLeastFrames && packet.pts > latest) {
      end.time = packet.pts;
      if (leads_up_to(1, end.time)) add(packet, false);
      for (size_t i = 1; leads_up_to(i, end.time); ++i) add(*peek(i)->packet, true);
      break;
    }
    is_leading = part.packets.empty() || (is_leading && packet.pts < part.start.time);
    if (!is_leading || part.packets.empty()) add(packet, true);
  }
  if (part.packets.empty()) return std::nullopt;
  std::ranges::sort(part.times);
  for (const int64_t time : part.times) {
    if (time <= std::exchange(last_time_, time)) throw Error("its timestamps do not rise");
  }
  position_ = end;
  return part;
}

}  // namespace twinproof::ffmpeg
