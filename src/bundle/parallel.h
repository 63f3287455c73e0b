#pragma once

#include <cstddef>
#include <functional>

namespace twinproof::bundle {

/// Calls `work` for each index below `count`, on all cores. If calls throw, the lowest index's error is the
/// one that comes out.
void for_each_index(size_t count, const std::function<void(size_t)>& work);

}  // namespace twinproof::bundle
