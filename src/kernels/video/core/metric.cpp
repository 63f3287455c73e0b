#include "kernels/video/core/metric.h"

#include <fmt/format.h>

namespace twinproof::video {

void require_size(const Format& format, int plane, int least) {
  const Size size = format.plane_size(plane);
  if (size.width >= least && size.height >= least) return;
  throw Unsupported(fmt::format("it needs a {0} plane of at least {1}x{1}, and this one is {2}x{3}",
                                plane == 0 ? "luma" : "chroma", least, size.width, size.height));
}

}  // namespace twinproof::video
