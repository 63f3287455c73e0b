#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/motion/formulas.h"
#include "kernels/video/metrics/motion/motion.h"

namespace twinproof::video::motion {
namespace {

constexpr std::array<int64_t, 2 * kRadius + 1> kTaps = {kOuterTap, kInnerTap, kCentreTap, kInnerTap,
                                                        kOuterTap};

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const Size size = settings.format.size;
  const int depth = settings.format.depth;
  const auto difference = Grid<int32_t>::of(size, [&](int x, int y) {
    return sample_at(frames[settings.lag].reference[0], depth, x, y) -
           sample_at(frames[0].reference[0], depth, x, y);
  });
  const auto vertical = Grid<int32_t>::of(size, [&](int x, int y) {
    int64_t sum = 0;
    for (int k = -kRadius; k <= kRadius; ++k)
      sum += kTaps[k + kRadius] * difference(x, mirror(y + k, size.height));
    return numeric::round_shift(sum, depth);
  });
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      int64_t sum = 0;
      for (int k = -kRadius; k <= kRadius; ++k)
        sum += kTaps[k + kRadius] * vertical(mirror(x + k, size.width), y);
      sums[0] += static_cast<Sum>(numeric::magnitude(numeric::round_shift(sum, 16)));
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::motion
