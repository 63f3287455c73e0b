// The step of a test that holds an engine to what rounding explains, on the test's values and on the probes.
#pragma once

#include <functional>

#include "kit/bundle/rounding/oracle.h"
#include "kit/report/results.h"

namespace twinproof::bundle {

struct RoundingCheck {
  graph::Engine& reference;
  /// Runs the engine under test on other inputs.
  std::function<Call(Tensors inputs)> ask;
  std::vector<graph::Uid> outputs;

  /// `given` has the reference's results. It is replaced by a probe's call if that one fails.
  report::StepResult run(Call& given, bool with_probes) const;
};

}  // namespace twinproof::bundle
