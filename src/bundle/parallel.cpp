#include "bundle/parallel.h"

#include <tbb/parallel_for.h>

#include <exception>
#include <vector>

namespace twinproof::bundle {

void for_each_index(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  tbb::parallel_for(size_t{0}, count, [&](size_t i) {
    try {
      work(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace twinproof::bundle
