#include <cstring>
#include <functional>

#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/cambi/formulas.h"
#include "kernels/video/metrics/cambi/tables.h"

namespace twinproof::video::cambi {
namespace {

using Codes = Grid<int16_t>;
using Mask = Grid<uint8_t>;

int clamped(const Codes& codes, int x, int y) {
  return codes(std::min(x, codes.size().width - 1), std::min(y, codes.size().height - 1));
}

Codes resampled(const Plane& plane, int depth, Size size) {
  const std::vector<int32_t> columns = picks(plane.size.width, size.width);
  const std::vector<int32_t> rows = picks(plane.size.height, size.height);
  return Codes::of(
      size, [&](int x, int y) { return ten_bits(sample_at(plane, depth, columns[x], rows[y]), depth); });
}

Codes without_dither(const Codes& codes) {
  return Codes::of(codes.size(), [&](int x, int y) {
    return (codes(x, y) + clamped(codes, x + 1, y) + clamped(codes, x, y + 1) +
            clamped(codes, x + 1, y + 1)) >>
           2;
  });
}

Mask flat_areas(const Codes& codes, int threshold) {
  const Mask flat = Mask::of(codes.size(), [&](int x, int y) {
    return codes(x, y) == clamped(codes, x + 1, y) && codes(x, y) == clamped(codes, x, y + 1);
  });
  return Mask::of(codes.size(), [&](int x, int y) {
    int sum = 0;
    for (int j = y - kMaskRadius; j <= y + kMaskRadius; ++j) {
      for (int i = x - kMaskRadius; i <= x + kMaskRadius; ++i) {
        if (whole(codes.size()).has(i, j)) sum += flat(i, j);
      }
    }
    return sum > threshold;
  });
}

template <class T>
Grid<T> halved(const Grid<T>& grid) {
  return Grid<T>::of({(grid.size().width + 1) / 2, (grid.size().height + 1) / 2},
                     [&](int x, int y) { return grid(2 * x, 2 * y); });
}

Codes mode_filtered(const Codes& codes) {
  const Size size = codes.size();
  const Codes across = Codes::of(size, [&](int x, int y) {
    return x == 0 || x == size.width - 1 ? codes(x, y) : mode(codes(x - 1, y), codes(x, y), codes(x + 1, y));
  });
  return Codes::of(size, [&](int x, int y) {
    return y == 0 || y == size.height - 1 ? codes(x, y)
                                          : mode(across(x, y - 1), across(x, y), across(x, y + 1));
  });
}

/// Row after row. One histogram moves along each row, since counting every window afresh takes minutes at 4K.
std::vector<float> contrasts(const Settings& settings, int radius, const Codes& codes, const Mask& mask) {
  const std::vector<float> reciprocal = reciprocals(settings);
  const Size size = codes.size();
  std::vector<float> result;
  for (int y = 0; y < size.height; ++y) {
    std::array<int, kLargestCode + 1> histogram{};
    const auto count = [&](int code) { return code < 0 || code > kLargestCode ? 0 : histogram[code]; };
    const auto add_column = [&](int x, int sign) {
      if (x < 0 || x >= size.width) return;
      for (int j = std::max(y - radius, 0); j <= std::min(y + radius, size.height - 1); ++j) {
        if (mask(x, j) != 0) histogram[codes(x, j)] += sign;
      }
    };
    for (int x = 0; x < radius; ++x) add_column(x, 1);
    for (int x = 0; x < size.width; ++x) {
      add_column(x + radius, 1);
      const int code = codes(x, y);
      float contrast = 0;
      for (int d = 1; d <= settings.steps.count; ++d) {
        const Step step = settings.steps.of_size[d];
        if (mask(x, y) == 0 || !step.takes_part(code)) continue;
        const int other = std::max(count(code + d), count(code - d));
        contrast = std::max(contrast, step_contrast(step.weight, count(code), other, reciprocal.data()));
      }
      result.push_back(contrast);
      add_column(x - radius, -1);
    }
  }
  return result;
}

void sum_largest(std::vector<float> values, int64_t count, std::span<Sum> sums) {
  std::ranges::nth_element(values, values.begin() + count, std::greater());
  for (const float value : std::span(values).first(count)) {
    sums[kWhole] += whole_part(value);
    sums[kFraction] += fraction_part(value);
  }
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  for (int side = 0; side < settings.side_count; ++side) {
    Codes codes = resampled(luma(frames, side), settings.format.depth, settings.sides[side].size);
    if (settings.undo_dither) codes = without_dither(codes);
    Mask mask = flat_areas(codes, settings.sides[side].mask_threshold);
    for (int scale = 0; scale < kScales; ++scale) {
      if (scale > 0 || settings.half) {
        codes = halved(codes);
        mask = halved(mask);
      }
      codes = mode_filtered(codes);
      std::vector<float> values = contrasts(settings, settings.sides[side].radius, codes, mask);
      if (std::byte* map = settings.heat_map(sums.data(), side, scale))
        std::memcpy(map, values.data(), values.size() * sizeof(float));
      sum_largest(std::move(values), settings.pooled(side, scale), sums.subspan(first_sum(side, scale)));
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::cambi
