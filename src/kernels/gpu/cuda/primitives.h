// The dialect (kernels/gpu/dialect/dialect.h) on CUDA.
#pragma once

#include <algorithm>

#include "kernels/gpu/cuda_hip/primitives.h"

namespace twinproof::gpu {

class Group {
 public:
  TP_DEVICE int index() const { return static_cast<int>(blockIdx.x); }
  TP_DEVICE int thread() const { return static_cast<int>(threadIdx.x); }
  TP_DEVICE void barrier() { __syncthreads(); }
  TP_DEVICE int subgroup_width() const { return 32; }
  TP_DEVICE uint32_t shuffle_xor(uint32_t value, int mask) {
    return __shfl_xor_sync(kWholeWarp, value, mask);
  }

  TP_DEVICE uint32_t subgroup_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(kWholeWarp, value);
#else
    return sum_by_shuffles(*this, value);
#endif
  }

 private:
  static constexpr unsigned kWholeWarp = 0xFFFFFFFF;
};

TP_DEVICE uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  return dot_byte_by_byte(a, b, sum);
#endif
}

TP_DEVICE float approximate_log2(float x) {
  float result;  // __log2f would add a test for subnormal arguments
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

namespace cuda {

/// What one multiprocessor can hold. A kernel may not ask for more groups than fit.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kResidentThreads = 2048;
#elif __CUDA_ARCH__ > 800
constexpr int kResidentThreads = 1536;
#else
constexpr int kResidentThreads = 1024;
#endif

template <class Kernel>
constexpr int kResidentGroups = std::min(kGroupsAtOnce<Kernel>, kResidentThreads / Kernel::kThreads);

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, kResidentGroups<Kernel>) run(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  Group group;
  kernel(group, shared);
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, 1) run_with_large_shared(const Kernel kernel) {
  extern __shared__ uint4 memory[];
  Group group;
  kernel(group, *reinterpret_cast<Kernel::Shared*>(memory));
}

}  // namespace cuda

template <class Kernel>
void launch(Stream& stream, int groups, const Kernel& kernel) {
  const runtime::Selection selection(stream);
  if (runtime::Graph* graph = runtime::graph_of(stream))
    return graph->launch(reinterpret_cast<void*>(cuda::run<Kernel>), groups, Kernel::kThreads, &kernel);
  cuda::run<<<groups, Kernel::kThreads, 0, runtime::native(stream)>>>(kernel);
  runtime::check(cudaGetLastError(), "launch a kernel");
}

template <class Kernel>
bool launch_if_it_fits(Stream& stream, int groups, const Kernel& kernel) {
  constexpr int kBytes = sizeof(typename Kernel::Shared);
  const runtime::Selection selection(stream);
  int device = 0;
  int most = 0;
  runtime::check(cudaGetDevice(&device), "launch a kernel");
  runtime::check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
                 "launch a kernel");
  if (most < kBytes || runtime::graph_of(stream) != nullptr) return false;
  const auto run = cuda::run_with_large_shared<Kernel>;
  runtime::check(cudaFuncSetAttribute(run, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes),
                 "launch a kernel");
  run<<<groups, Kernel::kThreads, kBytes, runtime::native(stream)>>>(kernel);
  runtime::check(cudaGetLastError(), "launch a kernel");
  return true;
}

}  // namespace twinproof::gpu
