#include "video/metric.h"

#include <fmt/format.h>

namespace twinproof::video {

#define TWINPROOF_METRIC(name, folder) \
  namespace name {                     \
  MetricInfo info();                   \
  }
#include "video/metrics/table.inc"
#undef TWINPROOF_METRIC

MetricTable all_metrics() {
  static const std::array kTable = {
#define TWINPROOF_METRIC(name, folder) name::info(),
#include "video/metrics/table.inc"
#undef TWINPROOF_METRIC
  };
  return kTable;
}

void require_size(const Format& format, int plane, int least) {
  const Size size = format.plane_size(plane);
  if (size.width >= least && size.height >= least) return;
  throw Unsupported(fmt::format("it needs a {0} plane of at least {1}x{1}, and this one is {2}x{3}",
                                plane == 0 ? "luma" : "chroma", least, size.width, size.height));
}

}  // namespace twinproof::video
