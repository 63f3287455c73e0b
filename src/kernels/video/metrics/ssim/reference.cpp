#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/ssim/formulas.h"

namespace twinproof::video::ssim {
namespace {

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const Size size = settings.format.size;
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      uint64_t n = 0;
      uint64_t a = 0;
      uint64_t b = 0;
      uint64_t squares = 0;
      uint64_t products = 0;
      for (int j = -kRadius; j <= kRadius; ++j) {
        for (int i = -kRadius; i <= kRadius; ++i) {
          if (!whole(size).has(column + i, row + j)) continue;
          const uint64_t weight = tap(i) * tap(j);
          const uint64_t x = sample_at(frames[0].reference[0], settings.format.depth, column + i, row + j);
          const uint64_t y = sample_at(frames[0].distorted[0], settings.format.depth, column + i, row + j);
          n += weight;
          a += weight * x;
          b += weight * y;
          squares += weight * (x * x + y * y);
          products += weight * x * y;
        }
      }
      // Modulo 2^64, which holds both results.
      const uint64_t variances = squares * n - a * a - b * b;
      const uint64_t error_variance = variances - 2 * (products * n - a * b);
      add_pixel(settings, n, a, b, variances, error_variance, sums.data());
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::ssim
