#include "store/parallel.h"

#include <atomic>
#include <future>
#include <vector>

namespace twinproof::store {

void in_parallel(size_t count, int threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (size_t i = 0; (i = next++) < count;) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<size_t>(count, threads))
    others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace twinproof::store
