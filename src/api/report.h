// What the public Report holds.
#pragma once

#include "kit/report/results.h"
#include "twinproof/compare.h"

namespace twinproof {

struct Report::State {
  compare::Comparison comparison;
  std::string subject;
  /// What a test's report shows beside the comparison.
  report::StepResult step = {"comparison"};
};

}  // namespace twinproof
