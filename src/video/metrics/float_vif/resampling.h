// The prescale's weights. Every method is a weighted sum over a square of samples, in raster order, with the
// weight of a sample the product of one for its column and one for its row.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "video/metrics/float_vif/float_vif.h"

namespace twinproof::video::float_vif {

/// sin(πx) for |x| ≤ 4, by its series: a GPU module has only inline code.
inline double sin_pi(double x) {
  const double whole = std::round(x);
  const double angle = (x - whole) * std::numbers::pi;
  double series = 1;
  for (int n = 24; n > 0; n -= 2) series = 1 - series * angle * angle / (n * (n + 1));
  return static_cast<int>(whole) % 2 == 0 ? angle * series : -angle * series;
}

inline float bicubic_weight(float distance) {
  const float d = std::abs(distance);
  if (d < 1) return (1.25F * d - 2.25F) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.75F : 0;
}

inline float lanczos_weight(double d) {
  if (d == 0) return 1;
  if (std::abs(d) >= 4) return 0;
  return static_cast<float>(4 * sin_pi(d) * sin_pi(d / 4) / (std::numbers::pi * std::numbers::pi * d * d));
}

/// The samples that each output of one axis reads.
struct Axis {
  Axis(Method method, int from, int to)
      : taps(std::array{1, 2, 4, 9}[static_cast<int>(method)]),
        pitch(numeric::round_up(to, kLongestVector)),
        indices(static_cast<size_t>(taps) * pitch),
        weights(indices.size(), 1) {
    const float step = static_cast<float>(from) / static_cast<float>(to);
    for (int j = 0; j < to; ++j) {
      const auto position = static_cast<float>((j + 0.5) * step - 0.5);
      const auto set = [&](int k, float index, float weight) {
        indices[k * pitch + j] = mirror(static_cast<int>(index), from);
        weights[k * pitch + j] = weight;
      };
      const float below = std::floor(position);
      if (method == Method::kNearest) {
        set(0, static_cast<float>(j) * step, 1);
      } else if (method == Method::kBilinear) {
        // libvmaf takes the fraction from the mirrored index, and so extrapolates before the first sample.
        const float fraction = position - std::abs(below);
        set(0, below, 1 - fraction);
        set(1, std::ceil(position), fraction);
      } else {
        for (int k = 0; k < taps; ++k) {
          const int offset = k - (taps - 1) / 2;
          const float distance = static_cast<float>(offset) - (position - below);
          set(k, below + static_cast<float>(offset),
              method == Method::kBicubic ? bicubic_weight(distance) : lanczos_weight(distance));
        }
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
        normalised(settings.method == Method::kLanczos4) {}

  Axis across;
  Axis down;
  bool normalised;  // the sum is divided by that of the weights
};

}  // namespace twinproof::video::float_vif
