// This decides which frame of the distorted clip goes with each frame of the reference.
#pragma once

#include "kernels/video/clips/selection.h"

namespace twinproof::video {

/// Frames are paired by position until their timestamps first disagree. The clips' extents then show whether
/// one was only given other timestamps, or whether frames were dropped or added, so that time must decide.
class Pairing {
 public:
  using Frames = std::array<Input::Frame, 2>;

  /// Both arguments must outlive this.
  Pairing(const std::array<std::unique_ptr<Input>, 2>& inputs, const ClipSelection& selection);

  /// Works as Input::next does, and throws if there is not even one pair. A side without `targets` is kept
  /// until it is loaded.
  std::optional<Frames> next(std::array<std::optional<PlaneTargets>, 2> targets);

  /// This follows the last pair. It returns why the clips' lengths do not fit, unless the selection allows
  /// for that.
  std::optional<std::string> finish(Remarks& remarks);

  /// Returns that reason at once if both lengths are certain, and are more than `apart` frames apart.
  std::optional<std::string> known_misfit(int64_t apart) const;

  /// Returns the usual seconds between two frames.
  double interval(size_t side) const;

 private:
  enum class Mode : uint8_t { kUndecided, kByPosition, kByTime };

  /// Some frames of one kind, and the first few of their numbers.
  struct Tally {
    int64_t count = 0;
    std::vector<int64_t> first;

    void add(int64_t frame);
    std::string words() const;
  };

  void skip_first_frames();
  std::optional<Input::Frame> read(size_t side, const std::optional<PlaneTargets>& targets);
  double tolerance() const;
  double time_of(size_t side, const Input::Frame& frame);
  bool rates_agree() const;
  Mode mode_for_disagreeing_times() const;
  std::optional<Input::Frame> partner_of(const Input::Frame& reference);
  std::optional<Input::Frame> shown_at(double time);
  /// So many frames may be left over because the skips differ.
  int64_t excused() const { return numeric::magnitude(selection_.skip[0] - selection_.skip[1]); }
  std::string ended_before(size_t shorter, int64_t frames) const;

  const std::array<std::unique_ptr<Input>, 2>& inputs_;
  const ClipSelection& selection_;
  Mode mode_;
  std::array<std::optional<double>, 2> starts_;
  double last_time_ = 0;
  /// The distorted frame of the last pair, and the one after it if that has been read.
  std::optional<Input::Frame> shown_;
  std::optional<Input::Frame> ahead_;
  std::optional<size_t> longer_;
  int64_t pairs_ = 0;
  Tally held_;
  Tally passed_;
};

}  // namespace twinproof::video
