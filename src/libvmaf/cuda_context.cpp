#include "libvmaf/cuda_context.h"

#include <fmt/format.h>

#include "twinproof/error.h"

namespace twinproof::libvmaf {

template <class... Arguments>
void CudaContext::call(const char* function, Arguments... arguments) const {
  const int status = driver_.function<int(Arguments...)>(function)(arguments...);
  if (status == 0) return;
  const char* cause = "an unknown error";
  driver_.function<int(int, const char**)>("cuGetErrorString")(status, &cause);
  throw Error(fmt::format("CUDA's {} failed: {}", function, cause != nullptr ? cause : "an unknown error"));
}

template <class... Arguments>
void CudaContext::call_inside(const char* function, Arguments... arguments) const {
  const auto pop = driver_.function<int(void**)>("cuCtxPopCurrent_v2");
  call("cuCtxPushCurrent_v2", handle_);
  const std::shared_ptr<void> popped_at_the_end(nullptr, [pop](void* /*nothing*/) { pop(nullptr); });
  call(function, arguments...);
}

CudaContext::CudaContext(void* handle) : handle_(handle) {
  call("cuInit", 0U);
  if (handle_ == nullptr) call("cuDevicePrimaryCtxRetain", &handle_, device_);
  call_inside("cuCtxGetDevice", &device_);
}

CudaContext CudaContext::primary() const {
  CudaContext other = *this;
  call("cuDevicePrimaryCtxRetain", &other.handle_, device_);
  return other;
}

std::shared_ptr<void> CudaContext::allocate(size_t bytes, unsigned char filling) const {
  void* address = nullptr;
  call_inside("cuMemAlloc_v2", &address, bytes);
  // The driver finds the context from the address, and only returns an error if the client has ended it.
  std::shared_ptr<void> memory(address, driver_.function<int(void*)>("cuMemFree_v2"));
  call_inside("cuMemsetD8_v2", address, filling, bytes);
  synchronize();
  return memory;
}

void CudaContext::copy(void* to, const void* from, size_t bytes) const {
  call_inside("cuMemcpy", to, from, bytes);
  call_inside("cuStreamSynchronize", static_cast<void*>(nullptr));
}

void CudaContext::synchronize() const { call_inside("cuCtxSynchronize"); }

}  // namespace twinproof::libvmaf
