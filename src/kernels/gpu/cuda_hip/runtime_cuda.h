// CUDA's runtime, as gpu/cuda_hip/ calls it.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#define TP_RUNTIME(name) cuda##name

namespace twinproof::gpu::runtime {

constexpr const char* kName = "CUDA";
constexpr const char* kDeviceSuffix = "";
using Properties = cudaDeviceProp;

inline cudaError_t pin(void** memory, size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocDefault);
}
inline cudaError_t unpin(void* memory) { return cudaFreeHost(memory); }

constexpr size_t kLeastCacheBytes = size_t{16} << 20;

/// Cards before Ampere keep no lines, and refuse this.
inline void release_cache() {
  if (cudaCtxResetPersistingL2Cache() != cudaSuccess) static_cast<void>(cudaGetLastError());
}

/// Null unless it is plain, without opening a device, that there is none.
inline const char* why_no_device() {
  int driver = 0;
  return cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0 ? "no NVIDIA driver is installed"
                                                                     : nullptr;
}

inline const char* advice_for(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice ? "; build with the card in CMAKE_CUDA_ARCHITECTURES, and "
                                                     "with CUDA 12 if it is older than Turing"
                                                   : "";
}

/// As nvidia-smi prints it.
inline std::string uuid_of(const Properties& properties) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const auto byte = static_cast<unsigned char>(properties.uuid.bytes[i]);
    if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) text += '-';
    for (const int digit : {byte / 16, byte % 16}) text += "0123456789abcdef"[digit];
  }
  return text;
}

inline cudaError_t look_up(const void* address, int device, bool& is_reachable) {
  cudaPointerAttributes attributes{};
  const cudaError_t status = cudaPointerGetAttributes(&attributes, address);
  is_reachable = attributes.type == cudaMemoryTypeDevice
                     ? attributes.device == device
                     : attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address;
  return status;
}

}  // namespace twinproof::gpu::runtime
