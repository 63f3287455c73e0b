#include "kit/bundle/rounding/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/bundle/data/inputs.h"
#include "kit/bundle/rounding/probes.h"

namespace twinproof::bundle {

report::StepResult RoundingCheck::run(Call& given, bool with_probes) const {
  constexpr int kCopies = 6;  // An envelope holds several numbers for each element.
  require_room(in_fp64(given.graph), kCopies);
  Conditions conditions;
  for (const graph::Uid uid : outputs) conditions.outputs[uid] = typical_size(given, uid);
  report::StepResult step{
      .name = "rounding", .is_check = true, .comparison = judge_rounding(reference, given, conditions)};
  if (!step.comparison->passed()) step.problems = {step.comparison->summary()};
  if (!step.problems.empty() || !with_probes) return step;
  conditions.is_probe = true;
  int passed = 0;
  for (const Probe probe : kProbes) {
    Tensors inputs = given.inputs;
    const std::string what = apply(probe, given.graph, inputs);
    if (what.empty()) continue;
    derive_statistics(given.graph, reference, inputs);
    std::optional<Call> call;
    try {
      call = ask(std::move(inputs));
    } catch (const Error& error) {
      throw Error(fmt::format("with {}, {}", what, error.what()));
    }
    try {
      call->expected = results_of(reference, call->graph, call->inputs);
    } catch (const Error& error) {  // A quantisation, for one, has no result for what has overflowed.
      step.notes.push_back(fmt::format("with {}, nothing was judged: {}", what, error.what()));
      continue;
    }
    conditions.has_equal_terms = probe == Probe::kOffset;
    if (call->actual != call->expected) {
      if (compare::Comparison comparison = judge_rounding(reference, *call, conditions);
          !comparison.passed()) {
        step.problems = {fmt::format("with {}, {}", what, comparison.summary())};
        step.comparison = std::move(comparison);
        given = std::move(*call);
        return step;
      }
    }
    ++passed;
  }
  step.notes.push_back(base::counted(passed, "value probe") + " passed");
  return step;
}

}  // namespace twinproof::bundle
