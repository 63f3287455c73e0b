// A wrong kernel is often a quick one, so an entry that did not pass shows no gain.
#include <algorithm>

#include "kit/report/results.h"

namespace twinproof::report {

void withhold_gains(EntryResult& entry) {
  using enum Verdict;
  const auto is_bad = [](Verdict verdict) { return verdict == kFail || verdict == kError; };
  if (!is_bad(entry.verdict)) return;
  // A step that has a time can only have gone wrong on max_slowdown.
  const bool is_wrong = std::ranges::any_of(
      entry.steps, [&](const StepResult& step) { return is_bad(step.verdict) && !step.timing; });
  for (StepResult& step : entry.steps) {
    if (!step.timing) continue;
    if (step.timing->against) step.notes.emplace_back("'against' is left out, since the entry did not pass");
    step.timing->against.reset();
    if (auto& call = step.timing->call) {
      call->against = {};
      call->speedup.reset();
      call->verdict = Change::Kind::kUnresolved;
    }
    const bool is_evidence = is_bad(step.verdict) && !is_wrong;
    for (Change& change : step.timing->changes) {
      if (change.kind == Change::Kind::kFaster || (!is_evidence && change.ratio && change.ratio->value < 1))
        change = {.against = change.against, .unresolved = "the entry did not pass"};
    }
  }
}

}  // namespace twinproof::report
