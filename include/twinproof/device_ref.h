// Where memory is, and where work runs.
#pragma once

#include <optional>
#include <string>

namespace twinproof {

/// Names one device of this process, such as `{"cuda", 1}`, or by default the host. It owns nothing.
struct DeviceRef {
  /// "cuda", "hip" or "sycl"; empty for the host.
  std::string backend = {};
  /// The number that the backend's runtime gives the device in this process, as cudaSetDevice takes it.
  /// SYCL's device 0 is its default one, and the others follow in the order of sycl::device::get_devices.
  int index = 0;
  /// The caller's stream on that device, whose work so far comes before ours: a cudaStream_t or a hipStream_t
  /// (null is the default stream), or a pointer to an in-order sycl::queue.
  std::optional<void*> stream = {};

  [[nodiscard]] bool is_host() const { return backend.empty(); }
  /// Such as "cuda device 1".
  [[nodiscard]] std::string describe() const {
    return is_host() ? "the host" : backend + " device " + std::to_string(index);
  }
};

}  // namespace twinproof
