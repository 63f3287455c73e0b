#include "kernels/video/core/centred_grid.h"

#include <cmath>

#include "kernels/video/metrics/float_motion/formulas.h"

namespace twinproof::video::float_motion {
namespace {

using Values = Grid<float>;

Values halved(const Values& values) {
  const Size size = values.size();
  const auto position = [](int j, int length) {
    return static_cast<float>((j + 0.5) * half_step(length) - 0.5);
  };
  return Values::of({half_of(size.width), half_of(size.height)}, [&](int i, int j) {
    const float x = position(i, size.width);
    const float y = position(j, size.height);
    const auto at = [&](float column, float row) {
      return values(static_cast<int>(column), static_cast<int>(row));
    };
    const float left = std::floor(x);
    const float top = std::floor(y);
    return interpolate(x - left, y - top, at(left, top), at(std::ceil(x), top), at(left, std::ceil(y)),
                       at(std::ceil(x), std::ceil(y)));
  });
}

Sum absolute_difference(const Values& a, const Values& b) {
  Sum sum = 0;
  for (int y = 0; y < a.size().height; ++y) {
    for (int x = 0; x < a.size().width; ++x) sum += fixed_difference(a(x, y), b(x, y));
  }
  return sum;
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const auto blurred = [&](const Plane& plane) {
    return blur(centred_levels(plane, settings.format.depth),
                std::span(settings.taps).first(settings.radius + 1));
  };
  for (int plane = 0; plane < settings.planes; ++plane) {
    const Values previous = blurred(frames[1].reference[plane]);
    const Values current = blurred(frames[0].reference[plane]);
    const int first = plane * settings.scales;
    sums[first] = absolute_difference(previous, current);
    if (settings.scales > 1) sums[first + 1] = absolute_difference(halved(previous), halved(current));
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::float_motion
