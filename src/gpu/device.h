// What host code may ask of a GPU. Each backend implements this inside its module.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace twinproof::gpu {

/// Memory that is freed with its last owner, which must go before the Device does and after the Streams
/// that use it. It starts uninitialised, aligned to kAlignment.
using Memory = std::shared_ptr<void>;

/// The widest load a kernel makes, in bytes.
constexpr int kAlignment = 16;

/// A point in a Stream. One that was never recorded has already been reached.
class Event {
 public:
  virtual ~Event() = default;

  /// Blocks until the point is reached. Throws if work before it failed.
  virtual void wait() = 0;
};

/// A queue of work that runs in order, beside the host and other Streams. Destroying it waits for its work.
/// Kernels are queued with `launch` (gpu/dialect.h).
class Stream {
 public:
  virtual ~Stream() = default;

  /// Copies `rows` packed rows from pinned memory to device rows `pitch` bytes apart.
  virtual void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) = 0;
  virtual void download(void* to, const void* from, size_t bytes) = 0;
  virtual void zero(void* memory, size_t bytes) = 0;

  virtual void record(Event& event) = 0;
  /// Later work waits for the point where `event` was last recorded.
  virtual void wait_for(const Event& event) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  /// Whether kernels may use `double`. Those that use only Float64 (gpu/dialect.h) run on any device.
  virtual bool has_double() const { return true; }
  virtual Memory allocate(size_t bytes) = 0;
  /// A copy of a table in any host memory, complete on return.
  virtual Memory copy_of(const void* table, size_t bytes) = 0;
  /// Host memory that uploads and downloads reach without a further copy.
  virtual Memory allocate_pinned(size_t bytes) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
};

/// The first visible device of the backend that this module was built for. Throws with the reason if there
/// is none. Defined in gpu/<backend>/; the program reaches it through gpu::Module.
std::unique_ptr<Device> open_device();

/// Throws unless the device's float arithmetic is the IEEE arithmetic that identical bits depend on.
void check_arithmetic(Device& device);

}  // namespace twinproof::gpu
