// These tell from the pictures themselves whether two clips are in step.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/video/core/sketch.h"

namespace twinproof::video {

/// Frames whose luma no metric reads have no sketch.
using Sketches = std::array<std::optional<Sketch>, 2>;

/// An AlignmentWatch looks for the first frame from which the distorted clip is much more like other frames
/// of the reference than like those that it is paired with.
class AlignmentWatch {
 public:
  /// It looks so many frames each way.
  static constexpr int kReach = 8;

  /// Pairs come in order.
  void add(const Sketches& pair);
  /// Returns a sentence that names the frame, if there is one.
  std::optional<std::string> finish();

 private:
  /// The frames in a row that were best matched at one offset.
  struct Run {
    int64_t first = 0;
    int length = 0;
  };

  void examine_next();

  std::deque<Sketches> recent_;
  int64_t added_ = 0;
  int64_t examined_ = 0;
  std::array<Run, 2 * kReach + 1> runs_{};
  std::optional<std::string> finding_;
};

/// The first frames of a clip, and the seconds at which they are shown.
struct Opening {
  std::vector<Sketch> sketches;
  std::vector<double> times;
};

/// Returns how many frames each clip has before the two are in step, or nothing if no offset up to `reach`
/// stands out. Both are 0 unless another offset is clearly better. If frames may be paired by time,
/// `interval` is the reference's.
std::optional<std::array<int64_t, 2>> frames_to_skip(const std::array<Opening, 2>& clips, int64_t reach,
                                                     std::optional<double> interval);

}  // namespace twinproof::video
