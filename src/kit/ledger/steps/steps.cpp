#include "kit/ledger/steps/steps.h"

#include <fmt/format.h>

#include "kit/ledger/steps/step_run.h"

namespace twinproof::ledger {
namespace {

template <class Work>
void guarded(report::StepResult& result, Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    result.verdict = report::Verdict::kError;
    result.problems.insert(result.problems.begin(), error.what());
  }
}

}  // namespace

report::StepResult run_step(EntryState& state, const Step& step) {
  StepRun run{state, step};
  state.log.line("## " + step.name);
  guarded(run.result, [&] {
    if (const std::string skipped = run.commands.make_fixture(); !skipped.empty()) return run.skip(skipped);
    std::visit([&](const auto& work) { perform(run, work); }, step.work);
  });
  guarded(run.result, [&] {
    if (const auto trouble = run.commands.clean_up()) run.result.notes.push_back(*trouble);
  });
  for (const std::string& problem : run.result.problems)
    state.log.line(fmt::format("# {}: {}", name_of(run.result.verdict), problem));
  return std::move(run.result);
}

Words outputs_of(const Step& step, const std::string& backend) {
  return {output_name(step, "reference"), output_name(step, kTruthSide), output_name(step, backend),
          output_name(step, backend + "-again"), output_name(step, "timed")};
}

}  // namespace twinproof::ledger
