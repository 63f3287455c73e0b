#pragma once

#include "kernels/video/core/metric.h"

namespace twinproof::video {

/// Returns every metric of table.inc. The rest of video/ is handed this table, and names no metric's code.
MetricTable all_metrics();

}  // namespace twinproof::video
