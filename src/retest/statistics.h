#pragma once

#include <span>

#include "report/results.h"

namespace twinproof::retest {

/// There must be a sample.
report::Estimate estimate_of(std::span<const double> samples);

/// Our times against theirs, by Welch's 95% interval on their logarithms. They are "faster" or "slower" if
/// the whole interval lies beyond `dead_zone` (a share, such as 0.05), "same" if it lies within twice that,
/// and otherwise "unresolved".
report::Change judge_change(const report::Series& ours, const report::Series& theirs, double dead_zone);

}  // namespace twinproof::retest
