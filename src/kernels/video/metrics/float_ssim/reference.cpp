#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/float_ssim/formulas.h"

namespace twinproof::video::float_ssim {
namespace {

/// A box straddles the sample at a multiple of its side.
Grid<float> box_means(const Settings& settings, const Plane& plane) {
  const int box = settings.box;
  return Grid<float>::of(settings.level_size(0), [&](int x, int y) {
    int sum = 0;
    for (int j = 0; j < box; ++j) {
      for (int i = 0; i < box; ++i) {
        sum += sample_at(plane, settings.format.depth, fold(box * x - box / 2 + i, plane.size.width),
                         fold(box * y - box / 2 + j, plane.size.height));
      }
    }
    return to_real(sum) * settings.unit();
  });
}

/// `filter` of the values that `at` gives for the offsets within ±kRadius.
template <class Filter, class At>
float apply(Filter filter, At at) {
  std::array<float, 2 * kRadius + 1> line{};
  for (int k = -kRadius; k <= kRadius; ++k) line[kRadius + k] = at(k);
  return filter(&line[kRadius]);
}

/// `filter` down the columns and then along the rows, at every `step`-th sample.
template <class Filter>
Grid<float> filtered(const Grid<float>& plane, Filter filter, int step) {
  const Size size = plane.size();
  const Size result{numeric::ceil_div(size.width, step), numeric::ceil_div(size.height, step)};
  const auto vertical = Grid<float>::of({size.width, result.height}, [&](int x, int y) {
    return apply(filter, [&](int k) { return plane(x, fold(step * y + k, size.height)); });
  });
  return Grid<float>::of(result, [&](int x, int y) {
    return apply(filter, [&](int k) { return vertical(fold(step * x + k, size.width), y); });
  });
}

void sum_level(const Grid<float>& reference, const Grid<float>& distorted, std::span<Sum> sums) {
  const Size size = reference.size();
  std::array<Grid<float>, kMoments> means;
  for (int m = 0; m < kMoments; ++m) {
    const auto moment =
        Grid<float>::of(size, [&](int x, int y) { return moment_of(m, reference(x, y), distorted(x, y)); });
    means[m] = filtered(moment, [](const float* centre) { return window_mean(centre); }, 1);
  }
  for (int y = kRadius; y < size.height - kRadius; ++y) {
    for (int x = kRadius; x < size.width - kRadius; ++x) {
      float mean[kMoments];
      for (int m = 0; m < kMoments; ++m) mean[m] = means[m](x, y);
      const auto terms = terms_of(mean);
      for (int term = 0; term < kTerms; ++term) sums[term] += static_cast<Sum>(terms[term]);
    }
  }
}

Grid<float> next_level(const Grid<float>& plane) {
  return filtered(plane, [](const float* centre) { return low_pass(centre); }, 2);
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  Grid<float> reference = box_means(settings, frames[0].reference[0]);
  Grid<float> distorted = box_means(settings, frames[0].distorted[0]);
  for (int level = 0; level < settings.levels; ++level) {
    if (level > 0) {
      reference = next_level(reference);
      distorted = next_level(distorted);
    }
    sum_level(reference, distorted, sums.subspan(level * kTerms));
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::float_ssim
