// What host code may ask of a GPU. Each backend implements this inside its module, and gpu::Module opens it.
// Several devices may be open at once. Any thread may make any call, and its current CUDA or HIP device is
// afterwards what it was before.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace twinproof::gpu {

/// A kernel may assume at least so many threads in a subgroup.
constexpr int kNarrowestSubgroup = 8;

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
  /// Both events are timed ones that have been reached. Returns nothing if the backend's events have no time.
  virtual std::optional<double> seconds_since(const Event& /*earlier*/) const { return std::nullopt; }
};

/// Work that can be queued again and again, each time for the price of one launch.
class Recording {
 public:
  virtual ~Recording() = default;

  /// Queues it on the stream that recorded it, which must not outlive it while the work is under way.
  virtual void replay() = 0;
};

/// A queue of work that runs in order, beside the host and other Streams. Destroying it waits for its work,
/// unless it is borrowed. Kernels are queued with `launch` (kernels/gpu/dialect/dialect.h).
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

  /// Whether this stream's kernels may use an address. One that tried in vain would spoil the device for the
  /// whole process.
  virtual bool reaches(const void* address) const = 0;

  /// Calls `work`, which may only launch and `zero`, and keeps that instead of queueing it. A
  /// backend that cannot do so calls nothing, and returns null.
  virtual std::unique_ptr<Recording> keep(const std::function<void()>& /*work*/) { return nullptr; }
  /// The runtime's own stream, for a vendor's library.
  virtual void* handle() const { return nullptr; }
};

class Device {
 public:
  virtual ~Device() = default;

  /// As in DeviceRef.
  virtual int index() const = 0;
  virtual std::string name() const = 0;
  /// Whether kernels may use `double`. Those that use only Float64 (kernels/gpu/dialect/dialect.h) run on any
  /// device.
  virtual bool has_double() const { return true; }
  virtual Memory allocate(size_t bytes) = 0;
  /// A copy of a table in any host memory, complete on return.
  virtual Memory copy_of(const void* table, size_t bytes) = 0;
  /// Host memory that uploads and downloads reach without a further copy.
  virtual Memory allocate_pinned(size_t bytes) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;
  /// The caller's own stream, given as in DeviceRef, which must outlive the result. Work can be queued on it,
  /// or ordered before or after it with events. An emulator takes a pointer to one of its Streams.
  virtual std::unique_ptr<Stream> borrow_stream(void* native) = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  virtual std::unique_ptr<Event> make_timed_event() { return make_event(); }
  /// Waits for the work of every stream on the device, whoever made it. SYCL cannot, and returns at once.
  virtual void synchronize() = 0;

  /// Calls `work` with this as the thread's current device, as a vendor's library needs it.
  virtual void while_current(const std::function<void()>& work) { work(); }
  /// Returns 0 if the backend does not tell.
  virtual size_t free_bytes() const { return 0; }

  /// The size of the last level of cache.
  virtual size_t cache_bytes() const = 0;
  /// Lets the cache drop the lines that kernels have asked it to keep.
  virtual void release_cache() {}

  /// Returns the bytes with which another process can open memory that `allocate` gave, or nothing if the
  /// backend cannot share memory.
  virtual std::string share(const Memory& /*memory*/) { return ""; }
  virtual Memory open_shared(const std::string& /*handle*/) { return nullptr; }
};

/// What tells a device from the others, however they are numbered. A member that is not known is empty.
struct Identity {
  std::string uuid;      // as nvidia-smi prints it
  std::string pci;       // "0000:01:00.0"
  std::string selector;  // a value of ONEAPI_DEVICE_SELECTOR
  std::string name;      // Discovery gives it; an AMD card's is its architecture.
};

/// The devices that this module's runtime offers, by index. It opens none, and throws with the reason if
/// there is none. This and open_device are defined in gpu/<backend>/.
std::vector<Identity> list_devices();

/// Throws with the reason if there is no such device.
std::unique_ptr<Device> open_device(int index = 0);

/// Throws unless the device's float arithmetic is the IEEE arithmetic that identical bits depend on.
void check_arithmetic(Device& device);

}  // namespace twinproof::gpu
