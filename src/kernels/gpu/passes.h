// The passes of passes/place.h as kernels. Built into every module.
#pragma once

#include "kernels/gpu/device.h"
#include "passes/place.h"

namespace twinproof::gpu {

/// Queues a pass, which adds to `totals` in device memory. The program finds it as `twinproof_enqueue_pass`.
void enqueue_pass(Stream& stream, const passes::Pass& pass, passes::Totals* totals);

}  // namespace twinproof::gpu
