#include "kernels/video/metrics/table.h"

namespace twinproof::video {

#define TWINPROOF_METRIC(name, folder) \
  namespace name {                     \
  MetricInfo info();                   \
  }
#include "kernels/video/metrics/table.inc"
#undef TWINPROOF_METRIC

MetricTable all_metrics() {
  static const std::array kTable = {
#define TWINPROOF_METRIC(name, folder) name::info(),
#include "kernels/video/metrics/table.inc"
#undef TWINPROOF_METRIC
  };
  return kTable;
}

}  // namespace twinproof::video
