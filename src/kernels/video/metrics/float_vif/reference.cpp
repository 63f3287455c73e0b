#include "kernels/video/core/centred_grid.h"

#include "kernels/video/metrics/float_vif/formulas.h"
#include "kernels/video/metrics/float_vif/resampling.h"

namespace twinproof::video::float_vif {
namespace {

using Values = Grid<float>;

Values first_level(const Settings& settings, const Plane& plane) {
  Values levels = centred_levels(plane, settings.format.depth);
  if (settings.size == plane.size) return levels;
  const Resampling resampling(settings);
  const Axis& across = resampling.across;
  const Axis& down = resampling.down;
  return Values::of(settings.size, [&](int x, int y) {
    float sum = 0;
    float weights = 0;
    for (int j = y; j < down.taps * down.pitch; j += down.pitch) {
      for (int i = x; i < across.taps * across.pitch; i += across.pitch) {
        const float weight = across.weights[i] * down.weights[j];
        sum += levels(across.indices[i], down.indices[j]) * weight;
        weights += weight;
      }
    }
    return resampling.normalised ? sum / weights : sum;
  });
}

Values filtered(const Values& values, const Filter& filter) {
  return blur(values, std::span(filter.taps).subspan(filter.radius, filter.radius + 1));
}

Values product(const Values& a, const Values& b) {
  return Values::of(a.size(), [&](int x, int y) { return a(x, y) * b(x, y); });
}

Values shrink(const Values& values, const Filter& filter) {
  const Values blurred = filtered(values, filter);
  return Values::of(scale_size(values.size(), 1), [&](int x, int y) { return blurred(2 * x, 2 * y); });
}

void sum_scale(const Channel& channel, const Filter& filter, const Values& x, const Values& y, Sum* sums) {
  const Values mean_x = filtered(x, filter);
  const Values mean_y = filtered(y, filter);
  const Values xx = filtered(product(x, x), filter);
  const Values yy = filtered(product(y, y), filter);
  const Values xy = filtered(product(x, y), filter);
  for (int j = 0; j < x.size().height; ++j) {
    for (int i = 0; i < x.size().width; ++i) {
      const Moments moments{mean_x(i, j), mean_y(i, j), xx(i, j), yy(i, j), xy(i, j)};
      const auto limbs = terms(moments, channel);
      for (int k = 0; k < kSumsPerScale; ++k) sums[k] += static_cast<Sum>(int64_t{limbs[k]});
    }
  }
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  Values x = first_level(settings, frames[0].reference[0]);
  Values y = first_level(settings, frames[0].distorted[0]);
  for (int scale = 0; scale < kScales; ++scale) {
    const Filter& filter = settings.filters[scale];
    if (scale > 0) {
      x = shrink(x, filter);
      y = shrink(y, filter);
    }
    if (scale > 0 || !settings.skip_scale0)
      sum_scale(settings.channel, filter, x, y, &sums[scale * kSumsPerScale]);
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::float_vif
