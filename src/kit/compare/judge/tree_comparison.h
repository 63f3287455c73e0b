#pragma once

#include "kit/compare/judge/judge.h"
#include "kit/compare/read/tree.h"

namespace twinproof::compare {

/// Walks two JSON values side by side, and hands their leaves to the judge in series.
void compare_trees(const Json& expected, const Json& actual, Judge& judge);

}  // namespace twinproof::compare
