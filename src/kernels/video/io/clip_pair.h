#pragma once

#include <string>
#include <vector>

#include "kernels/video/io/input.h"
#include "kernels/video/io/rescaler.h"

namespace twinproof::video {

/// Index 0 is the reference and 1 the distorted clip, in every array of two.
using PairTargets = std::array<PlaneTargets, 2>;

struct ClipSelection {
  std::array<std::string, 2> paths;
  std::optional<Format> raw;
  std::array<int64_t, 2> skip{};
  std::optional<int64_t> count;
  /// Both clips start again at their end, until `count` is reached, so that a short clip can be timed.
  bool loop = false;
  /// This filter, such as "bicubic", scales a distorted clip of another size to the reference's. Without
  /// one, such a clip is refused.
  std::string scale;
  /// Clips of different depths are accepted, and the shallower one's samples are shifted left.
  bool match_depths = false;
};

/// A ClipPair reads two clips as pairs of frames of one format.
class ClipPair {
 public:
  struct Frames {
    std::array<Input::Frame, 2> places;
    /// The distorted frame waits here to be scaled, if it must be.
    std::shared_ptr<Rescaler::Bench> bench;
  };

  /// Reads the headers, and throws unless the clips can be compared.
  explicit ClipPair(const ClipSelection& selection);

  const Format& format() const { return format_; }
  std::optional<int64_t> most_frames() const;

  /// These work as Input::next and Input::load do. `next` throws if there is not even one pair.
  std::optional<Frames> next(const PairTargets& targets);
  void load(const Frames& frames, const PairTargets& targets) const;

  /// The user should know these, but they are no reason to stop. The list is complete after the last pair.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void check_formats();
  void note_differences();
  std::string names() const;
  void skip_first_frames();
  void load_side(const Frames& frames, size_t side, const PlaneTargets& targets) const;

  ClipSelection selection_;
  std::array<std::unique_ptr<Input>, 2> inputs_;
  Format format_;
  std::unique_ptr<Rescaler> rescaler_;
  int64_t pairs_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace twinproof::video
