#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "kernels/gpu/device.h"

namespace twinproof::gpu {

namespace emulated {
class Scheduler;
}

/// One emulated thread's view of its group.
class Group {
 public:
  Group(emulated::Scheduler& scheduler, int index, int thread)
      : scheduler_(&scheduler), index_(index), thread_(thread) {}

  int index() const { return index_; }
  int thread() const { return thread_; }
  void barrier();
  int subgroup_width() const;
  uint32_t shuffle_xor(uint32_t value, int mask);
  inline uint32_t subgroup_sum(uint32_t value);

 private:
  emulated::Scheduler* scheduler_;
  int index_;
  int thread_;
};

namespace emulated {

/// The byte that fresh device and shared memory is filled with.
constexpr int kGarbage = 0xA5;

struct Launch {
  int groups;
  int threads;
  size_t shared_bytes;
  std::function<void(Group&, void* shared)> body;
};

/// Runs every group now, on the calling thread.
void run(const Launch& launch, int subgroup_width);

/// `arguments` are the kernel's bytes. Throws if they hold an address in another device's memory.
void enqueue(Stream& stream, Launch launch, std::span<const std::byte> arguments);

/// Each has memory of its own. All of them reach the host's memory, as if it were managed.
constexpr int kDevices = 2;

std::unique_ptr<Device> make_device(int subgroup_width, int index = 0);

/// Ends the program, as a kernel's fault ends a GPU's context.
[[noreturn]] void fault(const char* what);

}  // namespace emulated
}  // namespace twinproof::gpu
