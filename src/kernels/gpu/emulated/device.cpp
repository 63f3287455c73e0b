// kernels/gpu/device.h on the host. Queued work runs as late as the interface allows, when something waits
// for it, so that a missing wait or a buffer reused too early gives wrong numbers every time.
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <new>

#include "kernels/gpu/emulated/group.h"
#include "twinproof/error.h"

namespace twinproof::gpu::emulated {
namespace {

/// Which device each allocation belongs to.
class Owners {
 public:
  void add(const void* memory, size_t bytes, int device) {
    const std::scoped_lock lock(mutex_);
    const auto start = reinterpret_cast<uintptr_t>(memory);
    blocks_[start] = {start + bytes, device};
  }

  void remove(const void* memory) {
    const std::scoped_lock lock(mutex_);
    blocks_.erase(reinterpret_cast<uintptr_t>(memory));
  }

  bool is_anothers(uintptr_t address, int device) {
    const std::scoped_lock lock(mutex_);
    auto block = blocks_.upper_bound(address);
    if (block == blocks_.begin()) return false;
    --block;
    return address < block->second.end && block->second.device != device;
  }

 private:
  struct Block {
    uintptr_t end;
    int device;
  };

  std::mutex mutex_;
  std::map<uintptr_t, Block> blocks_;
};

struct Queue;

/// What all who open one device share. `mutex` is held by whoever queues or runs work.
struct Card {
  std::recursive_mutex mutex;
  std::vector<std::weak_ptr<Queue>> queues;
};

struct Machine {
  Owners owners;
  std::array<Card, kDevices> cards;
};

Machine& machine() {
  static Machine one;
  return one;
}

/// The work of one stream.
struct Queue {
  int device = 0;
  std::recursive_mutex* mutex = nullptr;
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

Point end_of(const std::shared_ptr<Queue>& queue) {
  const std::scoped_lock lock(*queue->mutex);
  return {queue, queue->started + queue->waiting.size()};
}

struct EmulatedEvent final : Event {
  Point point;

  void wait() override { point.reach(); }
};

class EmulatedStream final : public Stream {
 public:
  EmulatedStream(std::shared_ptr<Queue> queue, int width, bool is_borrowed)
      : queue_(std::move(queue)), width_(width), is_borrowed_(is_borrowed) {}
  EmulatedStream(const EmulatedStream&) = delete;
  EmulatedStream& operator=(const EmulatedStream&) = delete;
  ~EmulatedStream() override {
    if (!is_borrowed_) end_of(queue_).reach();
  }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    require_own(reinterpret_cast<uintptr_t>(to));
    push([=] {
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(static_cast<char*>(to) + row * pitch, static_cast<const char*>(from) + row * row_bytes,
                    row_bytes);
      }
    });
  }

  void download(void* to, const void* from, size_t bytes) override {
    require_own(reinterpret_cast<uintptr_t>(from));
    push([=] { std::memcpy(to, from, bytes); });
  }

  void zero(void* memory, size_t bytes) override {
    require_own(reinterpret_cast<uintptr_t>(memory));
    push([=] { std::memset(memory, 0, bytes); });
  }

  void record(Event& event) override { static_cast<EmulatedEvent&>(event).point = end_of(queue_); }

  void wait_for(const Event& event) override {
    push([point = static_cast<const EmulatedEvent&>(event).point] { point.reach(); });
  }

  bool reaches(const void* address) const override {
    return address != nullptr &&
           !machine().owners.is_anothers(reinterpret_cast<uintptr_t>(address), queue_->device);
  }

  const std::shared_ptr<Queue>& queue() const { return queue_; }

  void launch(Launch launch, std::span<const std::byte> arguments) {
    for (uintptr_t word = 0; arguments.size() >= sizeof word; arguments = arguments.subspan(sizeof word)) {
      std::memcpy(&word, arguments.data(), sizeof word);
      require_own(word);
    }
    push([launch = std::move(launch), width = width_] { run(launch, width); });
  }

 private:
  void push(std::function<void()> work) {
    const std::scoped_lock lock(*queue_->mutex);
    queue_->waiting.push_back(std::move(work));
  }

  void require_own(uintptr_t address) const {
    if (machine().owners.is_anothers(address, queue_->device))
      throw Error("emulated device " + std::to_string(queue_->device) + " was given another device's memory");
  }

  std::shared_ptr<Queue> queue_;
  int width_;
  bool is_borrowed_;
};

void* garbage(size_t bytes) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= kAlignment);
  return std::memset(::operator new(bytes), kGarbage, bytes);
}

class EmulatedDevice final : public Device {
 public:
  EmulatedDevice(int width, int index) : width_(width), index_(index), card_(machine().cards.at(index)) {}

  int index() const override { return index_; }
  std::string name() const override {
    return "the host, as subgroups of " + std::to_string(width_) +
           (index_ > 0 ? " (device " + std::to_string(index_) + ")" : "");
  }

  size_t cache_bytes() const override { return 1 << 12; }
  size_t free_bytes() const override { return 1 << 24; }

  Memory allocate(size_t bytes) override {
    Memory memory(garbage(bytes), [](void* unwanted) {
      machine().owners.remove(unwanted);
      ::operator delete(unwanted);
    });
    machine().owners.add(memory.get(), bytes, index_);
    return memory;
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    std::memcpy(memory.get(), table, bytes);
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    return {garbage(bytes), [](void* unwanted) { ::operator delete(unwanted); }};
  }

  std::unique_ptr<Stream> make_stream() override {
    const auto queue = std::make_shared<Queue>(Queue{index_, &card_.mutex});
    const std::scoped_lock lock(card_.mutex);
    std::erase_if(card_.queues, [](const std::weak_ptr<Queue>& old) { return old.expired(); });
    card_.queues.push_back(queue);
    return std::make_unique<EmulatedStream>(queue, width_, false);
  }

  std::unique_ptr<Stream> borrow_stream(void* native) override {
    const auto* stream = static_cast<const EmulatedStream*>(static_cast<const Stream*>(native));
    if (stream == nullptr || stream->queue()->device != index_)
      throw Error("the stream is not one of emulated device " + std::to_string(index_));
    return std::make_unique<EmulatedStream>(stream->queue(), width_, true);
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<EmulatedEvent>(); }

  void synchronize() override {
    const std::scoped_lock lock(card_.mutex);
    for (const std::weak_ptr<Queue>& known : card_.queues) {
      if (const auto queue = known.lock()) end_of(queue).reach();
    }
  }

 private:
  int width_;
  int index_;
  Card& card_;
};

}  // namespace

void enqueue(Stream& stream, Launch launch, std::span<const std::byte> arguments) {
  static_cast<EmulatedStream&>(stream).launch(std::move(launch), arguments);
}

std::unique_ptr<Device> make_device(int subgroup_width, int index) {
  if (index < 0 || index >= kDevices) {
    throw Error("the emulator has no device " + std::to_string(index) + "; it offers this process " +
                std::to_string(kDevices));
  }
  return std::make_unique<EmulatedDevice>(subgroup_width, index);
}

}  // namespace twinproof::gpu::emulated
