// Cuts H.264 or HEVC at its key frames into parts that can be decoded side by side.
#pragma once

#include <deque>
#include <vector>

#include "kernels/modules/ffmpeg/demuxer.h"

namespace twinproof::ffmpeg {

/// A place where decoding can start.
struct Cut {
  /// It counts the packets before the key frame.
  int64_t packet = 0;
  /// The packets right after the key frame that are shown before this time belong to the part before.
  int64_t time = INT64_MIN;
};

struct Part {
  Cut start;
  /// These have start codes. Under an open GOP the last ones are the next key frame, which is not to be
  /// shown, and the frames that lead up to it.
  std::vector<Owned<AVPacket>> packets;
  /// The times of the frames to show, which rise.
  std::vector<int64_t> times;
};

class Cutter {
 public:
  /// Throws with the reason if the codec is another.
  explicit Cutter(video::EncodedBytes bytes);

  const AVCodecParameters& parameters() const { return *filter_->par_out; }
  /// Where the next part starts.
  const Cut& position() const { return position_; }

  /// Returns nothing at the end. Throws with the reason if the stream is damaged, or needs the software
  /// decoder from here on, as it does if the part would have more than `most_frames`.
  std::optional<Part> next(size_t most_frames);

 private:
  struct Unit {
    Owned<AVPacket> packet;
    bool is_key = false;
  };

  /// Returns the packet so far ahead, or null after the last.
  const Unit* peek(size_t ahead);
  bool examine(const AVPacket& packet) const;

  Demuxer demuxer_;
  Owned<AVBSFContext> filter_;
  std::deque<Unit> ahead_;
  Cut position_;
  int64_t last_time_ = INT64_MIN;
};

}  // namespace twinproof::ffmpeg
