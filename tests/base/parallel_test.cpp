#include "base/parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

namespace twinproof::base {
namespace {

TEST(ParallelLoop, RunsAsManyBlockingCallsAtOnceAsItIsGivenThreads) {
  const int threads = static_cast<int>(std::thread::hardware_concurrency()) + 8;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  std::atomic<int> started = 0;
  in_parallel(threads, threads, [&](size_t) {
    ++started;
    while (started < threads && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(started, threads);
  });
  EXPECT_EQ(started, threads);
}

TEST(ParallelLoop, ThrowsTheErrorOfTheLowestIndex) {
  const auto work = [](size_t i) {
    if (i == 3) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (i >= 3) throw std::runtime_error(std::to_string(i));
  };
  for (const bool has_own_threads : {false, true}) {
    try {
      has_own_threads ? in_parallel(100, 8, work) : in_parallel(100, work);
      ADD_FAILURE() << "nothing was thrown";
    } catch (const std::runtime_error& error) {
      EXPECT_STREQ(error.what(), "3");
    }
  }
}

}  // namespace
}  // namespace twinproof::base
