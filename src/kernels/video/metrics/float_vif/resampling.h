// The prescale's weights. Every method is a weighted sum over a square of samples, in raster order, with the
// weight of a sample the product of one for its column and one for its row.
#pragma once

#include <vector>

#include "kernels/video/metrics/float_vif/float_vif.h"

namespace twinproof::video::float_vif {

/// The samples that each output of one axis reads.
struct Axis {
  Axis(Resize method, int from, int to)
      : taps(std::array{1, 2, 4, 9}[static_cast<int>(method)]),
        pitch(numeric::round_up(to, kLongestVector)),
        indices(static_cast<size_t>(taps) * pitch),
        weights(indices.size(), 1) {
    for (int j = 0; j < to; ++j) {
      const std::vector<Tap> own = resize_taps(method, from, to, j);
      for (int k = 0; k < taps; ++k) {
        indices[k * pitch + j] = own[k].index;
        weights[k * pitch + j] = own[k].weight;
      }
    }
  }

  static constexpr int kLongestVector = 64;

  int taps;
  int pitch;                     // tap k of output j is element k · pitch + j
  std::vector<int32_t> indices;  // inside the plane
  std::vector<float> weights;
};

struct Resampling {
  explicit Resampling(const Settings& settings)
      : across(settings.method, settings.format.size.width, settings.size.width),
        down(settings.method, settings.format.size.height, settings.size.height),
        normalised(settings.method == Resize::kLanczos) {}

  Axis across;
  Axis down;
  bool normalised;  // the sum is divided by that of the weights
};

}  // namespace twinproof::video::float_vif
