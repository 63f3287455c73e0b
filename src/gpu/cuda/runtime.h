// CUDA's runtime, as gpu/cuda_hip/ calls it.
#pragma once

#include <cuda_runtime_api.h>

#define TP_RUNTIME(name) cuda##name

namespace twinproof::gpu::runtime {

constexpr const char* kName = "CUDA";
constexpr const char* kDeviceSuffix = "";
using Properties = cudaDeviceProp;

inline cudaError_t pin(void** memory, size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocDefault);
}
inline cudaError_t unpin(void* memory) { return cudaFreeHost(memory); }

/// Null unless it is plain, without opening a device, that there is none.
inline const char* why_no_device() {
  int driver = 0;
  return cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0 ? "no NVIDIA driver is installed"
                                                                     : nullptr;
}

inline cudaError_t look_up(const void* address, bool& is_reachable) {
  cudaPointerAttributes attributes{};
  const cudaError_t status = cudaPointerGetAttributes(&attributes, address);
  is_reachable = attributes.type == cudaMemoryTypeDevice
                     ? attributes.device == 0
                     : attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address;
  return status;
}

}  // namespace twinproof::gpu::runtime
