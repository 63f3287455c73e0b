// libvmaf's prescale has these taps along one axis. They are inline, since a GPU module makes its own tables.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/video/core/picture.h"
#include "numeric/elementary.h"

namespace twinproof::video {

/// These are in the order of the options' words. kNone crops, or repeats the last sample.
enum class Resize : uint8_t { kNearest, kBilinear, kBicubic, kLanczos, kNone };

inline float cubic_weight(float t) {
  if (t < 1) return (1.25F * t - 2.25F) * t * t + 1;
  return t < 2 ? (((t - 5) * t + 8) * t - 4) * -0.75F : 0;
}

inline float lanczos_weight(double t) {
  using std::numbers::pi;
  if (t == 0) return 1;
  if (std::abs(t) >= 4) return 0;
  return static_cast<float>(4 * numeric::sin_pi(t) * numeric::sin_pi(t / 4) / (pi * pi * t * t));
}

struct Tap {
  int index = 0;
  float weight = 0;
};

/// Returns what output i reads, when an axis of `from` samples is resized to `to`.
inline std::vector<Tap> resize_taps(Resize method, int from, int to, int i) {
  if (method == Resize::kNone) return {{std::min(i, from - 1), 1}};
  const float ratio = static_cast<float>(from) / static_cast<float>(to);
  if (method == Resize::kNearest) return {{mirror(static_cast<int>(static_cast<float>(i) * ratio), from), 1}};
  const auto position = static_cast<float>((i + 0.5) * ratio - 0.5);
  const auto below = static_cast<int>(std::floor(position));
  if (method == Resize::kBilinear) {
    // libvmaf measures from the mirrored index, so a position below 0 is extrapolated.
    const float past = position - static_cast<float>(mirror(below, from));
    return {{mirror(below, from), 1 - past}, {mirror(static_cast<int>(std::ceil(position)), from), past}};
  }
  const bool cubic = method == Resize::kBicubic;
  const float past = position - static_cast<float>(below);
  std::vector<Tap> taps;
  for (int j = cubic ? -1 : -4; j <= (cubic ? 2 : 4); ++j) {
    const float t = static_cast<float>(j) - past;
    taps.push_back({mirror(below + j, from), cubic ? cubic_weight(std::abs(t)) : lanczos_weight(t)});
  }
  return taps;
}

}  // namespace twinproof::video
