#pragma once

#include <cstddef>
#include <functional>

namespace twinproof::store {

/// Calls `work` for 0 to `count` - 1 on up to `threads` threads. They mostly wait for a disk or a server, so
/// they are not TBB's, which has one for each core. After an exception no more calls start, and it is thrown
/// here.
void in_parallel(size_t count, int threads, const std::function<void(size_t)>& work);

}  // namespace twinproof::store
