#pragma once

#include "kernels/dnn/steps/steps.h"
#include "kernels/gpu/device.h"

namespace twinproof::dnn {

/// Queues a step whose pointers are device memory. It is built into each module, as twinproof_dnn_enqueue.
void enqueue_step(gpu::Stream& stream, const Step& step);

}  // namespace twinproof::dnn
