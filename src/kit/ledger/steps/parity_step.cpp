// A parity step: the twin against its reference, against its own repeats, and against a baseline.
#include <fmt/format.h>

#include <algorithm>

#include "kit/ledger/steps/step_run.h"
#include "kit/report/formats.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

/// The outputs that a twin's are held to. Either may be empty.
struct Standards {
  fs::path expected;
  fs::path truth;
};

compare::Comparison compare_with_reference(const ParityStep& work, const Standards& standards,
                                           const fs::path& output) {
  const compare::Source expected{standards.expected, work.of_reference};
  if (standards.truth.empty()) return compare::compare_files(expected, {output, work.of_twin}, work.rules);
  return compare::compare_with_truth(standards.truth, expected, {output, work.of_twin}, work.rules,
                                     work.rounding);
}

/// Each later run is held to the first exactly, or with `repeat_within = "tolerance"` to the reference.
void repeat(StepRun& run, const ParityStep& work, const Call& first, const Standards& standards) {
  Call again = first;
  again.output = run.state.folder / output_name(run.step, run.state.entry.backend + "-again");
  const bool is_by_reference = work.repeats_within_tolerance && !standards.expected.empty();
  const compare::Rules rules =
      work.repeats_within_tolerance ? work.rules : compare::Rules{.only_seeks_changes = true};
  for (int64_t nth = 2; nth <= work.repeat; ++nth) {
    run.result.is_check = true;
    const Outcome outcome = run.commands.run_well(again);
    if (outcome.skipped())
      return run.fail(fmt::format("non-deterministic: run {} of {} skipped", nth, work.repeat));
    for (const std::string& missed : outcome.missed) run.fail(missed);
    const compare::Comparison comparison =
        is_by_reference
            ? compare_with_reference(work, standards, again.output)
            : compare::compare_files({first.output, work.of_twin}, {again.output, work.of_twin}, rules);
    if (!comparison.passed()) {
      return run.fail(fmt::format("{}run {} of {} differs from {}: {}",
                                  is_by_reference ? "" : "non-deterministic: ", nth, work.repeat,
                                  is_by_reference ? "the reference" : "run 1", comparison.summary()));
    }
    fs::remove_all(again.output);
  }
}

/// Returns why a step that compared its twin with no reference has proved nothing, if that is so.
std::optional<std::string> why_unchecked(const StepRun& run, const ParityStep& work, bool is_own_reference) {
  const bool has_baseline = !run.state.run.settings.baseline.empty();
  if (work.must_equal_baseline && has_baseline) return std::nullopt;
  if (is_own_reference)
    return "the twin is the very command of its reference, so it was compared with itself";
  if (work.must_equal_baseline && run.step.expectations.output_has.empty())
    return "the output is kept, and was compared with nothing; give this folder as --baseline to a later run";
  if (run.result.is_check) return std::nullopt;
  return R"(the output is kept, and nothing can fail it; give the step a reference, or baseline = "identical")";
}

void compare_with_baseline(StepRun& run, const ParityStep& work) {
  const fs::path& baseline = run.state.run.settings.baseline;
  if (baseline.empty()) return;
  for (const std::string& output : run.result.outputs) {
    const bool is_reference = output == output_name(run.step, "reference");
    // A folder that another tool wrote may have only the twin's outputs.
    if (is_reference && !fs::exists(baseline / report::kResultsFile) &&
        !fs::exists(baseline / run.state.entry.folder / output))
      continue;
    compare::Comparison comparison;
    try {
      const compare::Reading& reading = is_reference ? work.of_reference : work.of_twin;
      if (std::error_code absent; fs::equivalent(baseline / run.state.entry.folder, run.state.folder, absent))
        throw Error("the baseline's folder for this entry is a link to this run's own");
      comparison = compare::compare_files({baseline / run.state.entry.folder / output, reading},
                                          {run.state.folder / output, reading}, {.only_seeks_changes = true});
    } catch (const std::exception& error) {
      const std::string trouble = fs::exists(baseline / run.state.entry.folder / output)
                                      ? error.what()
                                      : "the baseline has no " + (run.state.entry.folder / output).string();
      if (work.must_equal_baseline) throw Error(trouble);
      run.result.notes.push_back(trouble);
      continue;
    }
    run.result.is_check = run.result.is_check || work.must_equal_baseline;
    const std::string text = fmt::format("{} differs from the baseline: {}", output, comparison.summary());
    if (!comparison.passed() && work.must_equal_baseline) run.fail(text);
    if (!comparison.passed() && !work.must_equal_baseline) run.result.notes.push_back(text);
    run.result.against_baseline[output] = std::move(comparison);
  }
}

}  // namespace

void perform(StepRun& run, const ParityStep& work) {
  const bool is_own_reference =
      !work.reference.empty() && run.commands.is_same_command(work.reference, work.twin);
  const fs::path expected = work.reference.empty() ? fs::path() : run.kept("reference");
  if (!expected.empty()) {
    const std::string skipped = run.commands.run_reference({"reference", work.reference, false, expected});
    if (!skipped.empty()) return run.skip(skipped);
  }
  // The truth is not listed among the outputs, since a baseline has nothing to learn from it.
  const Standards standards{
      expected, work.truth.empty() ? fs::path() : run.state.folder / output_name(run.step, kTruthSide)};
  if (!standards.truth.empty()) {
    if (run.commands.is_same_command(work.truth, work.twin))
      throw Error("the twin is the very command of its truth");
    const std::string skipped = run.commands.run_reference({"truth", work.truth, false, standards.truth});
    if (!skipped.empty()) return run.skip(skipped);
  }
  const Call call{"twin", work.twin, true, run.kept(run.state.entry.backend)};
  run.commands.take_turn(StepCommands::Access::kDevice);
  run.commands.record(call);
  if (!run.accept(run.commands.run_well(call))) return;

  // With no reference, comparing the output with itself still finds one that is unreadable or empty.
  const compare::Source output{call.output, work.of_twin};
  if (!expected.empty()) compare::refuse_same_file(expected, call.output);
  const compare::Comparison comparison =
      expected.empty() ? compare::compare_files(output, output, {work.rules.tolerance, work.rules.keys})
                       : compare_with_reference(work, standards, call.output);
  for (const std::string& line : comparison.lines()) run.state.log.line("# " + line);
  if (!comparison.passed()) run.fail(comparison.summary());
  const auto values = static_cast<double>(comparison.compared);  // Each takes a byte at least.
  double& bytes = run.state.twin_bytes.try_emplace(work.twin.front(), values).first->second;
  bytes = std::min(bytes, values);
  if (!expected.empty()) {
    run.result.is_check = true;
    run.result.comparison = comparison;
    run.result.notes.insert(run.result.notes.end(), comparison.warnings.begin(), comparison.warnings.end());
  }
  repeat(run, work, call, standards);
  compare_with_baseline(run, work);
  if (!expected.empty() && !is_own_reference) return;
  if (const auto reason = why_unchecked(run, work, is_own_reference)) return run.skip(*reason);
  if (run.result.against_baseline.empty())
    run.result.notes.emplace_back("its values were compared with no reference");
}

}  // namespace twinproof::ledger
