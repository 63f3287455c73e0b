#pragma once

#include "kernels/video/clips/alignment.h"
#include "kernels/video/clips/common_form.h"
#include "kernels/video/clips/pairing.h"

namespace twinproof::video {

/// A ClipPair reads two clips as pairs of frames of one format.
class ClipPair {
 public:
  using Frames = Pairing::Frames;

  /// Reads the headers, and throws unless the clips can be compared.
  explicit ClipPair(ClipSelection selection);
  ClipPair(const ClipPair&) = delete;
  ClipPair& operator=(const ClipPair&) = delete;
  ~ClipPair() = default;

  /// Its skips include what `sync` found.
  const ClipSelection& selection() const { return selection_; }
  const CommonForm& form() const { return form_; }
  const Format& format() const { return form_.format; }
  std::optional<int64_t> most_frames() const;

  /// These work as Input::next and Input::load do. `next` throws if there is not even one pair.
  std::optional<Frames> next(const PairTargets& targets);
  Sketches load(const Frames& frames, const PairTargets& targets) const;
  /// Takes what `load` returned, in the order of the frames.
  void watch(const Sketches& pair) { watch_.add(pair); }

  /// This follows the last pair. It throws if one clip has frames left that the selection does not excuse.
  Remarks finish();

 private:
  void synchronise();
  std::vector<Sketch> first_sketches(size_t side, int64_t count);
  void load_side(const Input::Frame& frame, size_t side, const PlaneTargets& targets) const;

  ClipSelection selection_;
  std::array<std::unique_ptr<Input>, 2> inputs_;
  Remarks remarks_;
  CommonForm form_;
  std::array<std::optional<Converter>, 2> converters_;
  Pairing pairing_;
  AlignmentWatch watch_;
};

}  // namespace twinproof::video
