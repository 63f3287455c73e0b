#pragma once

#include <cuda_runtime_api.h>

#include "gpu/device.h"

namespace twinproof::gpu::cuda {

cudaStream_t native(Stream& stream);

/// Throws unless `status` is success; `action` completes "CUDA could not …".
void check(cudaError_t status, const char* action);

}  // namespace twinproof::gpu::cuda
