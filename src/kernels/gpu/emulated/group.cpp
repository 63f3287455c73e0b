#include "kernels/gpu/emulated/group.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#ifdef TWINPROOF_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace twinproof::gpu {
namespace emulated {
namespace {

namespace context = boost::context;

/// Guarded fiber stacks, kept from launch to launch since mapping them costs more than most kernels.
class Stacks {
 public:
  context::stack_context allocate() {
    std::vector<context::stack_context>& spare = pool().spare;
    if (spare.empty()) return pool().source.allocate();
    const context::stack_context stack = spare.back();
    spare.pop_back();
    return stack;
  }

  void deallocate(context::stack_context& stack) {
#ifdef TWINPROOF_ADDRESS_SANITIZER
    __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - stack.size, stack.size);
#endif
    pool().spare.push_back(stack);
  }

 private:
  struct Pool {
    context::protected_fixedsize_stack source{size_t{128} << 10};
    std::vector<context::stack_context> spare;

    ~Pool() {
      for (context::stack_context& stack : spare) source.deallocate(stack);
    }
  };

  static Pool& pool() {
    thread_local Pool pool;
    return pool;
  }
};

}  // namespace

/// Runs the groups of one launch, one after the other, on one set of fibers.
class Scheduler {
 public:
  enum class Stop : uint8_t { kBarrier, kShuffle, kEnd };

  Scheduler(const Launch& launch, int width)
      : launch_(launch), width_(width), shared_(launch.shared_bytes), threads_(launch.threads) {
    for (int t = 0; t < launch.threads; ++t) {
      threads_[t].fiber = context::fiber(std::allocator_arg, Stacks(), [this, t](context::fiber&& caller) {
        threads_[t].caller = std::move(caller);
        while (index_ >= 0) {
          Group group(*this, index_, t);
          launch_.body(group, shared_.data());
          pause(t, Stop::kEnd);
        }
        return std::move(threads_[t].caller);
      });
    }
  }

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  ~Scheduler() {
    index_ = -1;
    for (Thread& thread : threads_) thread.fiber = std::move(thread.fiber).resume();
  }

  void run() {
    for (const int index : shuffled(launch_.groups)) {
      index_ = index;
      std::ranges::fill(shared_, std::byte{kGarbage});
      do {
        for (const int subgroup : shuffled(launch_.threads / width_)) run_subgroup(subgroup * width_);
      } while (common_stop(0, launch_.threads, "a barrier that only some threads reach") != Stop::kEnd);
    }
  }

  int width() const { return width_; }

  void pause(int thread, Stop stop) {
    threads_[thread].stop = stop;
    threads_[thread].caller = std::move(threads_[thread].caller).resume();
  }

  uint32_t shuffle_xor(int thread, uint32_t value, int mask) {
    if (mask >= width_) fault("a shuffle that leaves its subgroup");
    threads_[thread].offered = value;
    pause(thread, Stop::kShuffle);
    return threads_[thread ^ mask].published;
  }

 private:
  struct Thread {
    context::fiber fiber;
    context::fiber caller;
    Stop stop = Stop::kEnd;
    uint32_t offered = 0;
    uint32_t published = 0;
  };

  std::vector<int> shuffled(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  /// Runs one subgroup alone as far as it can go: to the next barrier, or to its end.
  void run_subgroup(int first) {
    const std::vector<int> lanes = shuffled(width_);
    do {
      for (const int lane : lanes) threads_[first + lane].published = threads_[first + lane].offered;
      for (const int lane : lanes) {
        context::fiber& fiber = threads_[first + lane].fiber;
        fiber = std::move(fiber).resume();
      }
    } while (common_stop(first, width_, "a barrier or shuffle that only some threads reach") ==
             Stop::kShuffle);
  }

  Stop common_stop(int first, int count, const char* otherwise) const {
    for (int t = first; t < first + count; ++t) {
      if (threads_[t].stop != threads_[first].stop) fault(otherwise);
    }
    return threads_[first].stop;
  }

  const Launch& launch_;
  int width_;
  int index_ = -1;  // the running group; -1 tells the fibers to return
  std::vector<std::byte> shared_;
  std::vector<Thread> threads_;
  std::minstd_rand random_{static_cast<unsigned>(width_)};
};

void run(const Launch& launch, int subgroup_width) {
  if (launch.groups < 1) fault("a launch of no groups");
  Scheduler(launch, subgroup_width).run();
}

void fault(const char* what) {
  std::fprintf(stderr, "emulated GPU fault: %s\n", what);
  std::abort();
}

}  // namespace emulated

void Group::barrier() { scheduler_->pause(thread_, emulated::Scheduler::Stop::kBarrier); }
int Group::subgroup_width() const { return scheduler_->width(); }
uint32_t Group::shuffle_xor(uint32_t value, int mask) {
  return scheduler_->shuffle_xor(thread_, value, mask);
}

}  // namespace twinproof::gpu
