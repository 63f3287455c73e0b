// A kernel is a backend's whole job for one metric: it takes frames and gives a few exact integer sums.
#pragma once

#include <memory>
#include <span>

#include "kernels/gpu/device.h"
#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// Signed sums are held in two's complement.
using Sum = uint64_t;

constexpr int kLongestHistory = 2;

/// Element k is the pair k frames ago; only those within the metric's history are set.
using Frames = std::array<PicturePair, kLongestHistory + 1>;

/// A HostKernel is the reference or the SIMD twin. It owns its working memory and does one frame at a time,
/// on as many threads as it likes; it keeps nothing from frame to frame.
class HostKernel {
 public:
  virtual ~HostKernel() = default;

  /// Adds to `sums`, which start at zero.
  virtual void sum(const Frames& frames, std::span<Sum> sums) = 0;
};

/// Makes a kernel that calls `function` with its own copy of `state`: the settings, and any working memory.
template <class State, class Function>
std::unique_ptr<HostKernel> host_kernel(State state, Function function) {
  struct Bound final : HostKernel {
    Bound(State&& s, Function f) : state(std::move(s)), function(f) {}
    void sum(const Frames& frames, std::span<Sum> sums) override { function(state, frames, sums); }

    State state;
    Function function;
  };
  return std::make_unique<Bound>(std::move(state), function);
}

/// A DeviceKernel is the GPU twin. It owns its working memory, and is always given the same stream.
class DeviceKernel {
 public:
  virtual ~DeviceKernel() = default;

  /// Queues work that adds to `sums`, which start at zero. Frames and sums are in device memory. From the
  /// second call on, the work depends on the arguments alone, so that it can be recorded.
  virtual void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) = 0;
};

/// This makes a DeviceKernel inside a module, from the bytes of its metric's Settings.
struct DeviceKernelFactory {
  size_t settings_bytes = 0;
  std::unique_ptr<DeviceKernel> (*make)(const void* settings, gpu::Device& device) = nullptr;

  template <class Kernel, class Settings>
  static DeviceKernelFactory of() {
    return {sizeof(Settings), [](const void* settings, gpu::Device& device) -> std::unique_ptr<DeviceKernel> {
              return std::make_unique<Kernel>(*static_cast<const Settings*>(settings), device);
            }};
  }
};

}  // namespace twinproof::video
