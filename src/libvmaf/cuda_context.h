#pragma once

#include <memory>

#include "base/shared_library.h"

namespace twinproof::libvmaf {

/// A context of NVIDIA's driver, which may be the client's own. Our kernels run in the device's primary
/// context.
class CudaContext {
 public:
  /// Without a `handle`, it is the first device's primary context. Throws if there is no driver or no device.
  explicit CudaContext(void* handle);

  int device() const { return device_; }
  CudaContext primary() const;
  bool operator==(const CudaContext& other) const { return handle_ == other.handle_; }

  std::shared_ptr<void> allocate(size_t bytes, unsigned char filling) const;
  /// These wait until they are done. Either address may be on the host or in any context.
  void copy(void* to, const void* from, size_t bytes) const;
  void synchronize() const;

 private:
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  /// Does the same while this context is the thread's current one.
  template <class... Arguments>
  void call_inside(const char* function, Arguments... arguments) const;

  base::SharedLibrary driver_{"libcuda.so.1"};
  void* handle_;
  int device_ = 0;
};

}  // namespace twinproof::libvmaf
