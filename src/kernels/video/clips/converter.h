// This brings one clip's frames to the form in which a pair is scored.
#pragma once

#include "kernels/video/core/pool.h"
#include "kernels/video/io/ffmpeg.h"

namespace twinproof::video {

/// The steps come in the order of the members.
struct Conversion {
  Format stored;
  /// The size and the chroma format change with this filter, to those of `resampled`.
  Format resampled;
  std::string filter;
  Orientation orientation;
  Rect crop;
  /// Only the range and the matrix of these count, and neither is unstated.
  Colour from;
  Colour to;
  int depth = 8;

  bool moves_samples() const {
    return orientation != Orientation{} || Size{crop.width(), crop.height()} != resampled.size;
  }
  bool changes_codes() const {
    return depth != stored.depth || from.range != to.range || from.matrix != to.matrix;
  }
  bool does_nothing() const { return resampled == stored && !moves_samples() && !changes_codes(); }
};

/// A Converter serves several threads at once, and gives the same samples on every processor.
class Converter {
 public:
  /// Throws if the FFmpeg module is needed and absent.
  explicit Converter(Conversion conversion);
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter();

  /// `load` writes the stored frame into the planes that it is given.
  void convert(const std::function<void(const PlaneTargets&)>& load, const PlaneTargets& targets) const;

 private:
  struct Bench;

  Conversion conversion_;
  Pool<Bench> benches_;
};

}  // namespace twinproof::video
