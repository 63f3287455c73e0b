// That ThreadSanitizer, as `make threads` sets it up, can fail.
#include <tbb/global_control.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <thread>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

#ifdef TWINPROOF_THREAD_SANITIZER
TEST(Races, OneBetweenTwoTasksIsFatal) {
  const auto race = [] {
    const tbb::global_control two(tbb::global_control::max_allowed_parallelism, 2);
    std::atomic<int> arrived = 0;
    volatile int shared = 0;
    const auto task = [&] {
      arrived.fetch_add(1, std::memory_order_relaxed);
      while (arrived.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
      shared = 1;
    };
    tbb::task_arena(2).execute([&] { tbb::parallel_invoke(task, task); });
  };
  EXPECT_DEATH(race(), "data race");
}
#endif

}  // namespace
}  // namespace twinproof::test
