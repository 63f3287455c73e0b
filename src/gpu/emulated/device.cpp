// gpu/device.h on the host. Queued work runs as late as the interface allows, when something waits for it,
// so that a missing wait or a buffer reused too early gives wrong numbers every time.
#include <cstring>
#include <deque>
#include <mutex>
#include <new>

#include "gpu/emulated/group.h"

namespace twinproof::gpu::emulated {
namespace {

/// The work of one stream. `mutex` is the device's, and is held by whoever queues or runs work.
struct Queue {
  std::shared_ptr<std::recursive_mutex> mutex;
  std::deque<std::function<void()>> waiting;
  size_t started = 0;
};

struct Point {
  std::shared_ptr<Queue> queue;
  size_t position = 0;

  void reach() const {
    if (!queue) return;
    const std::scoped_lock lock(*queue->mutex);
    while (queue->started < position) {
      const auto work = std::move(queue->waiting.front());
      queue->waiting.pop_front();
      ++queue->started;
      work();
    }
  }
};

struct EmulatedEvent final : Event {
  Point point;

  void wait() override { point.reach(); }
};

class EmulatedStream final : public Stream {
 public:
  EmulatedStream(std::shared_ptr<std::recursive_mutex> mutex, int width) : width_(width) {
    queue_->mutex = std::move(mutex);
  }
  EmulatedStream(const EmulatedStream&) = delete;
  EmulatedStream& operator=(const EmulatedStream&) = delete;
  ~EmulatedStream() override { end().reach(); }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    push([=] {
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(static_cast<char*>(to) + row * pitch, static_cast<const char*>(from) + row * row_bytes,
                    row_bytes);
      }
    });
  }

  void download(void* to, const void* from, size_t bytes) override {
    push([=] { std::memcpy(to, from, bytes); });
  }

  void zero(void* memory, size_t bytes) override {
    push([=] { std::memset(memory, 0, bytes); });
  }

  void record(Event& event) override { static_cast<EmulatedEvent&>(event).point = end(); }

  void wait_for(const Event& event) override {
    push([point = static_cast<const EmulatedEvent&>(event).point] { point.reach(); });
  }

  void launch(Launch launch) {
    push([launch = std::move(launch), width = width_] { run(launch, width); });
  }

 private:
  void push(std::function<void()> work) {
    const std::scoped_lock lock(*queue_->mutex);
    queue_->waiting.push_back(std::move(work));
  }

  Point end() const {
    const std::scoped_lock lock(*queue_->mutex);
    return {queue_, queue_->started + queue_->waiting.size()};
  }

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  int width_;
};

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(int width) : width_(width) {}

  std::string name() const override { return "the host, as subgroups of " + std::to_string(width_); }

  Memory allocate(size_t bytes) override {
    static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= kAlignment);
    return {std::memset(::operator new(bytes), kGarbage, bytes),
            [](void* memory) { ::operator delete(memory); }};
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    std::memcpy(memory.get(), table, bytes);
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override { return allocate(bytes); }
  std::unique_ptr<Stream> make_stream() override { return std::make_unique<EmulatedStream>(mutex_, width_); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<EmulatedEvent>(); }

 private:
  int width_;
  std::shared_ptr<std::recursive_mutex> mutex_ = std::make_shared<std::recursive_mutex>();
};

}  // namespace

void enqueue(Stream& stream, Launch launch) {
  static_cast<EmulatedStream&>(stream).launch(std::move(launch));
}

std::unique_ptr<Device> make_device(int subgroup_width) {
  return std::make_unique<EmulatedDevice>(subgroup_width);
}

}  // namespace twinproof::gpu::emulated
