// Where the samples of stages 1 to 3 come from. Inline, since the GPU module makes its own tables.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/video/metrics/speed/speed.h"

namespace twinproof::video::speed {

/// Stage 1's plane X is (minuend − subtrahend) · scale. Chroma has `grey` in place of a subtrahend.
struct Signal {
  Plane minuend;
  Plane subtrahend;
  int32_t grey = 0;  // 0 where there is a subtrahend
  float scale = 1;
};

inline Signal signal_of(const Settings& settings, const Frames& frames, int plane) {
  const auto side = plane % 2 == 0 ? &PicturePair::reference : &PicturePair::distorted;
  const int level = 1 << (settings.depth - 8);
  const float scale = 1 / static_cast<float>(level);
  if (settings.input == Settings::Input::kChroma)
    return {(frames[0].*side)[1 + plane / 2], {}, 128 * level, scale};
  const bool own = settings.input == Settings::Input::kOwnDifference;
  return {(frames[1].*side)[0], (own ? frames[0].*side : frames[0].reference)[0], 0, scale};
}

/// Calls `function` with the number of taps on each axis, as a std::integral_constant.
template <class Function>
void with_tap_count(Resize method, Function function) {
  switch (method) {
    case Resize::kBilinear:
      return function(std::integral_constant<int, 2>{});
    case Resize::kBicubic:
      return function(std::integral_constant<int, 4>{});
    case Resize::kLanczos:
      return function(std::integral_constant<int, 9>{});
    default:
      return function(std::integral_constant<int, 1>{});
  }
}

/// The resize's taps for just those positions of one axis that the shrink reads, which is all that the twins
/// resize. Shrunk sample x reads the entries from x · step on; neighbours share those that overlap.
struct Axis {
  static constexpr int kPadding = 16;  // entries, for whole vectors

  int step;
  int entries;
  std::vector<int32_t> indices;  // [tap][entry]
  std::vector<float> weights;

  Axis(const Settings& settings, int Size::* side)
      : step(std::min(settings.antialias.length, kShrink)),
        entries(
            numeric::round_up((settings.shrunk().*side - 1) * step + settings.antialias.length, kPadding)) {
    const int to = settings.resized.*side;
    for (int entry = 0; entry < entries; ++entry) {
      const int i = mirror(entry / step * kShrink + entry % step - settings.antialias.radius(), to);
      const std::vector<Tap> own = resize_taps(settings.resize, settings.source.*side, to, i);
      indices.resize(own.size() * entries);
      weights.resize(own.size() * entries);
      for (size_t k = 0; k < own.size(); ++k) {
        indices[k * entries + entry] = own[k].index;
        weights[k * entries + entry] = own[k].weight;
      }
    }
  }

  int taps() const { return static_cast<int>(indices.size()) / entries; }
};

}  // namespace twinproof::video::speed
