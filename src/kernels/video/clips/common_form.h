// This decides the form in which two clips are compared. docs/inputs.md gives the rules.
#pragma once

#include "kernels/video/clips/converter.h"
#include "kernels/video/clips/selection.h"

namespace twinproof::video {

struct CommonForm {
  Format format;
  /// What neither clip states stays unstated.
  Colour colour;
  std::array<Conversion, 2> conversions;

  /// Throws, naming the flag that settles it, if the clips cannot be compared or it is not clear how.
  static CommonForm of(const std::array<std::unique_ptr<Input>, 2>& inputs, const ClipSelection& selection,
                       Remarks& remarks);
};

}  // namespace twinproof::video
