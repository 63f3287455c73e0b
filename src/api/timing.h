#pragma once

#include "kit/report/results.h"

namespace twinproof {

/// The step has a timing of calls.
Timing timing_of(const report::StepResult& step);

}  // namespace twinproof
