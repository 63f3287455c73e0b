#pragma once

#include "kernels/video/clips/alignment.h"
#include "kernels/video/clips/common_form.h"
#include "kernels/video/clips/pairing.h"

namespace twinproof::video {

/// Opens the files, which must suit the selection.
std::vector<ByteSource> open_sources(std::span<const std::string> paths, const ClipSelection& selection);

/// A ClipPair reads two clips as pairs of frames of one format.
class ClipPair {
 public:
  using Frames = Pairing::Frames;

  /// Reads the headers, and throws unless the clips can be compared.
  explicit ClipPair(const ClipSelection& selection);
  /// The same for clips that are open already.
  ClipPair(ClipSelection selection, Inputs inputs);
  ClipPair(const ClipPair&) = delete;
  ClipPair& operator=(const ClipPair&) = delete;
  ~ClipPair() = default;

  /// Its skips include what `sync` found.
  const ClipSelection& selection() const { return selection_; }
  const CommonForm& form() const { return form_; }
  const Format& format() const { return form_.format; }
  std::optional<int64_t> most_frames() const;

  /// Works as Input::decode_on does, for the planes that each side needs. A `ladder` of so many pairs shares
  /// the reference.
  void decode_on(std::optional<DeviceDecoding> offer, const std::array<std::bitset<kPlanes>, 2>& planes,
                 int ladder);

  /// These work as Input::next and Input::load do. `next` throws if there is not even one pair.
  std::optional<Frames> next(const PairTargets& targets);
  Sketches load(const Frames& frames, const PairTargets& targets) const;
  /// Takes what `load` returned, in the order of the frames.
  void watch(const Sketches& pair) { watch_.add(pair); }

  /// This follows the last pair. It throws if one clip has frames left that the selection does not excuse.
  Remarks finish();

 private:
  void synchronise();
  Opening opening(size_t side, int64_t count);
  void load_side(const Input::Frame& frame, size_t side, const PlaneTargets& targets) const;

  ClipSelection selection_;
  Inputs inputs_;
  Remarks remarks_;
  CommonForm form_;
  std::array<std::optional<Converter>, 2> converters_;
  Pairing pairing_;
  AlignmentWatch watch_;
};

}  // namespace twinproof::video
