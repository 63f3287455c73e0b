// HIP's runtime, as gpu/cuda_hip/ calls it.
#pragma once

#ifdef __HIP_PLATFORM_NVIDIA__
#include "kernels/gpu/cuda_hip/nvidia_shim.h"
#endif

#include <hip/hip_runtime_api.h>

#include <string>

#define TP_RUNTIME(name) hip##name

namespace twinproof::gpu::runtime {

constexpr const char* kName = "HIP";
#ifdef __HIP_PLATFORM_NVIDIA__
constexpr const char* kDeviceSuffix = ", through HIP's NVIDIA platform";
#else
constexpr const char* kDeviceSuffix = "";
#endif
using Properties = hipDeviceProp_t;

inline hipError_t pin(void** memory, size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocDefault);
}
inline hipError_t unpin(void* memory) { return hipHostFree(memory); }

/// HIP tells only the size of L2, and AMD's cards have up to 256 MiB of cache behind that.
constexpr size_t kLeastCacheBytes = size_t{256} << 20;

inline void release_cache() {}

/// Null unless it is plain, without opening a device, that there is none.
inline const char* why_no_device() {
  int count = 0;
  const hipError_t status = hipGetDeviceCount(&count);
  if (status == hipErrorInsufficientDriver) return "HIP finds no driver, or too old a one";
  return status == hipErrorNoDevice ? "HIP finds no device" : nullptr;
}

/// HIP 5 gives none, so its cards are told apart by their PCI addresses.
inline std::string uuid_of(const Properties& /*properties*/) { return ""; }

inline const char* advice_for(hipError_t status) {
  return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction
             ? "; build with the card in TWINPROOF_HIP_ARCHITECTURES"
             : "";
}

/// An address that HIP does not know is an error before ROCm 6, and has no device pointer since.
inline hipError_t look_up(const void* address, int device, bool& is_reachable) {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, address);
  is_reachable = status == hipSuccess && attributes.devicePointer == address &&
                 (attributes.device == device || attributes.hostPointer == address);
  if (status != hipErrorInvalidValue) return status;
  static_cast<void>(hipGetLastError());  // or the next launch would report it
  return hipSuccess;
}

}  // namespace twinproof::gpu::runtime
