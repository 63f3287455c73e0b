// The project's loop over independent pieces of work.
#pragma once

#include <cstddef>
#include <functional>

namespace twinproof::base {

/// Calls `work` for each index below `count`, on oneTBB's threads, of which there is one for each core. A
/// call that waits for a parallel loop of its own starts no other call meanwhile. After an exception no more
/// calls start, and that of the lowest index is thrown here.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

/// Does the same with `threads` calls at once, however few cores there are. It is for work that waits for a
/// disk or a server.
void in_parallel(size_t count, int threads, const std::function<void(size_t)>& work);

}  // namespace twinproof::base
