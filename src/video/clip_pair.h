#pragma once

#include <string>
#include <vector>

#include "video/input.h"

namespace twinproof::video {

/// Index 0 is the reference and 1 the distorted clip, in every array of two.
using PairTargets = std::array<PlaneTargets, 2>;

struct ClipSelection {
  std::array<std::string, 2> paths;
  std::optional<Format> raw;
  std::array<int64_t, 2> skip{};
  std::optional<int64_t> count;
  /// At their end, start both clips again until `count` is reached: a short clip can then be timed.
  bool loop = false;
  /// The filter, such as "bicubic", that scales a distorted clip of another size to the reference's. Without
  /// one, such a clip is refused.
  std::string scale;
  /// Clips of different depths are accepted, and the shallower one's samples are shifted left.
  bool match_depths = false;
};

/// Two clips of one format, read as pairs of frames.
class ClipPair {
 public:
  using Frames = std::array<Input::Frame, 2>;

  /// Throws unless the clips can be compared.
  explicit ClipPair(const ClipSelection& selection);

  const Format& format() const { return inputs_[0].format(); }
  std::optional<int64_t> most_frames() const;

  /// As Input::next and Input::load. Throws if there is not even one pair.
  std::optional<Frames> next(const PairTargets& targets);
  void load(const Frames& frames, const PairTargets& targets) const;

  /// What the user should know, but is no reason to stop. Complete after the last pair.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void check_formats();

  ClipSelection selection_;
  std::array<Input, 2> inputs_;
  int64_t pairs_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace twinproof::video
