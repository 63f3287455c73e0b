#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/psnr/formulas.h"
#include "kernels/video/metrics/psnr/psnr.h"

namespace twinproof::video::psnr {
namespace {

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const int depth = settings.format.depth;
  for (int plane = 0; plane < settings.planes; ++plane) {
    const Plane& reference = frames[0].reference[plane];
    const Plane& distorted = frames[0].distorted[plane];
    for (int y = 0; y < reference.size.height; ++y) {
      for (int x = 0; x < reference.size.width; ++x) {
        add_terms(settings.measure, sample_at(reference, depth, x, y), sample_at(distorted, depth, x, y),
                  &sums[plane * sums_per_plane(settings.measure)]);
      }
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::psnr
