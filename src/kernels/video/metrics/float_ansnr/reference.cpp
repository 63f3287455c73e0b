#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/float_ansnr/formulas.h"

namespace twinproof::video::float_ansnr {
namespace {

/// A quarter of a filter, from its centre outward.
using Taps = std::array<std::array<int, kRadius + 1>, kRadius + 1>;
constexpr Taps kReferenceTaps = {{{4, 2, 0}, {2, 1, 0}, {0, 0, 0}}};
constexpr Taps kDistortedTaps = {{{127, 52, 12}, {52, 31, 7}, {12, 7, 2}}};

int filtered(const Plane& plane, int depth, const Taps& taps, int x, int y) {
  int sum = 0;
  for (int down = -kRadius; down <= kRadius; ++down) {
    for (int across = -kRadius; across <= kRadius; ++across) {
      const int sample = sample_at(plane, depth, mirror(x + across, plane.size.width, Border::kRepeatLast),
                                   mirror(y + down, plane.size.height, Border::kRepeatLast));
      sum += taps[numeric::magnitude(down)][numeric::magnitude(across)] * (sample - (1 << (depth - 1)));
    }
  }
  return sum;
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const Format& format = settings.format;
  for (int y = 0; y < format.size.height; ++y) {
    for (int x = 0; x < format.size.width; ++x) {
      const int reference = filtered(frames[0].reference[0], format.depth, kReferenceTaps, x, y);
      const int distorted = filtered(frames[0].distorted[0], format.depth, kDistortedTaps, x, y);
      add_square(reference, &sums[kSignalLow]);
      add_square(noise_of(reference, distorted), &sums[kNoiseLow]);
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::float_ansnr
