// Working with memory that the caller has on a device.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "kernels/gpu/device.h"

namespace twinproof::gpu {

/// A new stream whose work comes after the work so far on the caller's stream, which is as in DeviceRef.
/// Without one, this waits for the whole device.
std::unique_ptr<Stream> stream_after(Device& device, std::optional<void*> callers);

/// Blocks until the stream's work so far is done.
void finish(Device& device, Stream& stream);

/// Whether the stream reaches the first and the last of these bytes.
bool reaches_all(const Stream& stream, std::span<const std::byte> bytes);

/// Copies from a device to any host memory, through one small pinned buffer. It must go before the device
/// does.
class Downloader {
 public:
  explicit Downloader(Device& device) : device_(device) {}

  /// The copy comes after the stream's work, and is complete on return.
  void copy(Stream& stream, std::span<std::byte> to, const std::byte* from);

 private:
  Device& device_;
  Memory pinned_;
};

}  // namespace twinproof::gpu
