#include "kit/ledger/steps/step_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/report/entry_folder.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;

std::string output_name(const Step& step, const std::string& side) {
  using enum compare::Format;
  const auto* parity = std::get_if<ParityStep>(&step.work);
  const bool is_json = !step.expectations.output_has.empty() || std::holds_alternative<TimingStep>(step.work);
  const compare::Format format = parity != nullptr ? parity->of_twin.format : is_json ? kJson : kBytes;
  return fmt::format("{}-{}.{}", report::file_name(step.name), side,
                     format == kBytes || format == kRaw ? "bin" : name_of(format));
}

bool has_output(const Step& step, const Words& command) {
  return uses(command, Late::kOutput) || !step.expectations.output_has.empty();
}

void StepRun::fail(const std::string& problem) {
  result.verdict = report::Verdict::kFail;
  if (std::ranges::count(result.problems, problem) == 0) result.problems.push_back(problem);
}

void StepRun::skip(const std::string& reason) {
  if (result.verdict == report::Verdict::kPass) result.verdict = report::Verdict::kSkip;
  result.problems.push_back("skipped: " + reason);
}

bool StepRun::accept(const Outcome& outcome) {
  if (outcome.skipped()) {
    skip(outcome.account);
    return false;
  }
  for (const std::string& missed : outcome.missed) fail(missed);
  state.is_off_device = state.is_off_device || !outcome.missed.empty();
  result.is_check = result.is_check || step.expectations.can_fail();
  result.notes = outcome.notes;
  return true;
}

fs::path StepRun::kept(const std::string& side) {
  return state.folder / result.outputs.emplace_back(output_name(step, side));
}

void perform(StepRun& run, const RunStep& work) {
  const Call call{"command", work.command, true,
                  has_output(run.step, work.command) ? run.kept(run.state.entry.backend) : fs::path()};
  run.commands.take_turn(StepCommands::Access::kDevice);
  const Outcome outcome = run.commands.run_anything(call);
  if (outcome.ending.kind != base::Ending::Kind::kExited) throw Error(outcome.account);
  if (!outcome.ending.succeeded() && !outcome.skipped()) {
    if (!work.failures.empty() && std::ranges::count(work.failures, outcome.ending.code) == 0)
      throw Error(outcome.account);
    run.fail(outcome.account);
  }
  run.result.is_check = run.accept(outcome);
}

}  // namespace twinproof::ledger
