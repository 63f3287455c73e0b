#include <algorithm>

#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/ssimulacra2/formulas.h"

namespace twinproof::video::ssimulacra2 {
namespace {

using namespace scalar;

Grid<Colour> linear_picture(const Settings& settings, const Picture& picture) {
  const int depth = settings.format.depth;
  return Grid<Colour>::of(settings.format.size, [&](int x, int y) {
    const int chroma_x = x >> settings.chroma_shift_x();
    const int chroma_y = y >> settings.chroma_shift_y();
    return linear_rgb(settings.conversion, sample_at(picture[0], depth, x, y),
                      sample_at(picture[1], depth, chroma_x, chroma_y),
                      sample_at(picture[2], depth, chroma_x, chroma_y));
  });
}

Grid<Colour> halved(const Grid<Colour>& rgb) {
  return Grid<Colour>::of(scale_size(rgb.size(), 1), [&](int x, int y) {
    const int right = std::min(2 * x + 1, rgb.size().width - 1);
    const int bottom = std::min(2 * y + 1, rgb.size().height - 1);
    Colour mean;
    for (int c = 0; c < kChannels; ++c) {
      mean[c] =
          cell_mean(rgb(2 * x, 2 * y)[c], rgb(right, 2 * y)[c], rgb(2 * x, bottom)[c], rgb(right, bottom)[c]);
    }
    return mean;
  });
}

/// Blurs each row, and writes it as a column.
Grid<float> blurred_and_transposed(const Grid<float>& plane) {
  const auto [width, height] = plane.size();
  Grid<float> result({height, width});
  for (int y = 0; y < height; ++y) {
    const auto sample = [&](int x) { return x >= 0 && x < plane.size().width ? plane(x, y) : 0.0F; };
    Oscillators oscillators{};
    for (int n = -kLag; n < width; ++n) {
      const float output = blur_step(oscillators, sample(n + kLag - kSpan), sample(n + kLag));
      if (n >= 0) result(y, n) = output;
    }
  }
  return result;
}

void compare(const Comparison& comparison, const Grid<Colour>& reference, const Grid<Colour>& distorted,
             std::span<Sum> sums) {
  const Size size = reference.size();
  const auto quantities = [&](int column, int row) {
    const float x = reference(column, row)[comparison.channel];
    const float y = distorted(column, row)[comparison.channel];
    return std::array{x, y, x * x, y * y, x * y};
  };
  std::array<Grid<float>, kQuantities> blurred;
  for (int q = 0; q < comparison.quantities; ++q) {
    const auto plane = Grid<float>::of(size, [&](int column, int row) { return quantities(column, row)[q]; });
    blurred[q] = blurred_and_transposed(blurred_and_transposed(plane));
  }
  for (int column = 0; column < size.width; ++column) {
    Totals totals{};
    for (int row = 0; row < size.height; ++row) {
      const auto pixel = quantities(column, row);
      std::array<float, kQuantities> means{};
      for (int q = 0; q < comparison.quantities; ++q) means[q] = blurred[q](column, row);
      add_edge_errors(totals, pixel[kX], pixel[kY], means[kX], means[kY]);
      if (comparison.quantities == kQuantities) add_structure_error(totals, means);
    }
    for (int norm = 0; norm < kNorms; ++norm) add_column(comparison, norm, totals[norm], sums);
  }
}

Grid<Colour> in_xyb(const Grid<Colour>& rgb) {
  return Grid<Colour>::of(rgb.size(), [&](int x, int y) { return to_xyb(rgb(x, y)); });
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  Grid<Colour> reference = linear_picture(settings, frames[0].reference);
  Grid<Colour> distorted = linear_picture(settings, frames[0].distorted);
  for (int scale = 0; scale < settings.scales; ++scale) {
    const Grid<Colour> x = in_xyb(reference);
    const Grid<Colour> y = in_xyb(distorted);
    for (const Comparison& comparison : settings.comparisons()) {
      if (comparison.scale == scale) compare(comparison, x, y, sums);
    }
    reference = halved(reference);
    distorted = halved(distorted);
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::ssimulacra2
