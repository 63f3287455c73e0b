#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/vif/formulas.h"

namespace twinproof::video::vif {
namespace {

using Values = Grid<uint32_t>;

/// The vertical pass, rounded by 16 bits, and then the horizontal pass, rounded by `last_shift`.
Values blur(const Values& values, int scale, int last_shift) {
  const Size size = values.size();
  const int reach = radius(scale);
  std::vector<uint64_t> taps;
  for (int k = -reach; k <= reach; ++k) taps.push_back(tap(scale, k));

  const Values vertical = Values::of(size, [&](int x, int y) {
    uint64_t sum = 0;
    for (int k = -reach; k <= reach; ++k) sum += taps[k + reach] * values(x, mirror(y + k, size.height));
    return numeric::round_shift(sum, 16);
  });
  return Values::of(size, [&](int x, int y) {
    uint64_t sum = 0;
    for (int k = -reach; k <= reach; ++k) sum += taps[k + reach] * vertical(mirror(x + k, size.width), y);
    return numeric::round_shift(sum, last_shift);
  });
}

Values product(const Values& a, const Values& b) {
  return Values::of(a.size(), [&](int x, int y) { return a(x, y) * b(x, y); });
}

/// The pyramid's level `scale`, from the level before it.
Values shrink(const Values& values, int scale) {
  const Values blurred = blur(values, scale, 16);
  return Values::of(scale_size(values.size(), 1), [&](int x, int y) { return blurred(2 * x, 2 * y); });
}

std::array<Sum, kSumsPerScale> sum_scale(const Settings& settings, int scale, const Values& x,
                                         const Values& y) {
  const Values mean_x = blur(x, scale, 0);
  const Values mean_y = blur(y, scale, 0);
  const Values xx = blur(product(x, x), scale, 16);
  const Values yy = blur(product(y, y), scale, 16);
  const Values xy = blur(product(x, y), scale, 16);
  const auto log = [&](uint32_t u) { return integer_log(u, settings.log_table); };
  std::array<Sum, kSumsPerScale> sums{};
  for (int j = 0; j < x.size().height; ++j) {
    for (int i = 0; i < x.size().width; ++i) {
      add_terms({mean_x(i, j), mean_y(i, j), xx(i, j), yy(i, j), xy(i, j)}, settings.gain_limit, log, sums);
    }
  }
  return sums;
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const int depth = settings.format.depth;
  const auto first_level = [&](const Plane& plane) {
    return Values::of(plane.size,
                      [&](int x, int y) { return sample_at(plane, depth, x, y) << (16 - depth); });
  };
  for (int plane = 0; plane < settings.planes; ++plane) {
    Values x = first_level(frames[0].reference[plane]);
    Values y = first_level(frames[0].distorted[plane]);
    for (int scale = 0; scale < kScales; ++scale) {
      if (scale > 0) {
        x = shrink(x, scale);
        y = shrink(y, scale);
      }
      if (scale == 0 && settings.skip_scale0) continue;
      std::ranges::copy(sum_scale(settings, scale, x, y), &sums[first_sum(plane, scale)]);
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::vif
