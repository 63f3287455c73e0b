#include "base/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <vector>

namespace twinproof::base {
namespace {

/// `run_copies` runs the function that it is given on several threads, and waits for them. Indices are handed
/// out in order, so the lowest one that throws is always reached.
template <class RunCopies>
void share_indices(size_t count, const std::function<void(size_t)>& work, RunCopies run_copies) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  run_copies([&] {
    for (size_t i = 0; (i = next++) < count;) {
      try {
        work(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  share_indices(count, work, [&](const auto& take_indices) {
    tbb::parallel_for(
        size_t{0}, std::min<size_t>(count, tbb::this_task_arena::max_concurrency()),
        [&](size_t) { tbb::this_task_arena::isolate(take_indices); }, tbb::simple_partitioner());
  });
}

void in_parallel(size_t count, int threads, const std::function<void(size_t)>& work) {
  share_indices(count, work, [&](const auto& take_indices) {
    std::vector<std::future<void>> others;  // Their destructors wait.
    while (others.size() + 1 < std::min<size_t>(count, threads))
      others.push_back(std::async(std::launch::async, take_indices));
    take_indices();
  });
}

}  // namespace twinproof::base
