#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/ciede/formulas.h"

namespace twinproof::video::ciede {
namespace {

Lab colour_at(const Settings& settings, const Picture& picture, int x, int y) {
  const int depth = settings.format.depth;
  const int chroma_x = settings.format.chroma == Chroma::k444 ? x : x / 2;
  const int chroma_y = settings.format.chroma == Chroma::k420 ? y / 2 : y;
  return colour_of(sample_at(picture[0], depth, x, y), sample_at(picture[1], depth, chroma_x, chroma_y),
                   sample_at(picture[2], depth, chroma_x, chroma_y), settings.decoding);
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  for (int y = 0; y < settings.format.size.height; ++y) {
    for (int x = 0; x < settings.format.size.width; ++x) {
      sums[0] += static_cast<Sum>(difference_of(colour_at(settings, frames[0].reference, x, y),
                                                colour_at(settings, frames[0].distorted, x, y)));
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::ciede
