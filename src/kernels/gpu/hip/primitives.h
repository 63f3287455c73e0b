// The dialect (kernels/gpu/dialect/dialect.h) on HIP. __AMDGCN__ marks the three places where an AMD card
// runs other text than HIP's NVIDIA platform does.
#pragma once

#include "kernels/gpu/cuda_hip/runtime_hip.h"
// After runtime.h, whose shim it may need.
#include <hip/hip_runtime.h>

#include "kernels/gpu/cuda_hip/primitives.h"

namespace twinproof::gpu {

class Group {
 public:
  TP_DEVICE int index() const { return static_cast<int>(blockIdx.x); }
  TP_DEVICE int thread() const { return static_cast<int>(threadIdx.x); }

  TP_DEVICE void barrier() {
#ifdef __AMDGCN__
    // What __syncthreads is since ROCm 6. HIP 5's calls a function that later device libraries lack.
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#else
    __syncthreads();
#endif
  }

  TP_DEVICE int subgroup_width() const { return warpSize; }
  TP_DEVICE uint32_t shuffle_xor(uint32_t value, int mask) { return __shfl_xor(value, mask); }
  TP_DEVICE uint32_t subgroup_sum(uint32_t value) { return sum_by_shuffles(*this, value); }
};

TP_DEVICE uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
#if defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_udot4)
  return __builtin_amdgcn_udot4(a, b, sum, /*clamp=*/false);
#else
  return dot_byte_by_byte(a, b, sum);
#endif
}

TP_DEVICE float approximate_log2(float x) {
#ifdef __AMDGCN__
  return __builtin_amdgcn_logf(x);  // v_log_f32, within one unit in the last place
#else
  return __log2f(x);
#endif
}

namespace hip {

/// kGroupsAtOnce was tuned for NVIDIA's register file, so it is left to the compiler here.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads) run(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  Group group;
  kernel(group, shared);
}

}  // namespace hip

template <class Kernel>
void launch(Stream& stream, int groups, const Kernel& kernel) {
  const runtime::Selection selection(stream);
  hip::run<<<groups, Kernel::kThreads, 0, runtime::native(stream)>>>(kernel);
  runtime::check(hipGetLastError(), "launch a kernel");
}

template <class Kernel>
bool launch_if_it_fits(Stream& /*stream*/, int /*groups*/, const Kernel& /*kernel*/) {
  return false;
}

}  // namespace twinproof::gpu
