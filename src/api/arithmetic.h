// Shields parallel work from the floating-point mode of the library's caller.
#pragma once

#include <tbb/task_arena.h>

#include "numeric/ieee_arithmetic.h"

namespace twinproof {

/// Calls `work` with IEEE arithmetic, in its parallel loops too. Those run in the mode in which their arena
/// was made, so the caller's own arena will not do.
template <class Work>
auto with_ieee_arithmetic(const Work& work) {
  const numeric::IeeeArithmetic ieee;
  return tbb::task_arena(tbb::this_task_arena::max_concurrency()).execute(work);
}

}  // namespace twinproof
