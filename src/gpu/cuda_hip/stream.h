// HIP's runtime is CUDA's under other names, so one text serves both: TP_RUNTIME(Malloc) is cudaMalloc or
// hipMalloc. What differs by more than its prefix is in each one's runtime.h.
#pragma once

#include "gpu/device.h"

#ifdef TWINPROOF_HIP
#include "gpu/hip/runtime.h"
#else
#include "gpu/cuda/runtime.h"
#endif

namespace twinproof::gpu::runtime {

TP_RUNTIME(Stream_t) native(Stream& stream);

/// Throws unless `status` is success; `action` completes "CUDA could not …".
void check(TP_RUNTIME(Error_t) status, const char* action);

}  // namespace twinproof::gpu::runtime
