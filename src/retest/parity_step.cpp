// A parity step: the twin against its reference, against its own repeats, and against a baseline.
#include <fmt/format.h>

#include <algorithm>

#include "retest/step_run.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

void repeat(StepRun& run, const ParityStep& work, const Call& first) {
  Call again = first;
  again.output = run.state.folder / output_name(run.step, run.state.entry.backend + "-again");
  for (int64_t nth = 2; nth <= work.repeat; ++nth) {
    run.result.is_check = true;
    const Outcome outcome = run.commands.run_well(again);
    if (outcome.skipped())
      return run.fail(fmt::format("non-deterministic: run {} of {} skipped", nth, work.repeat));
    for (const std::string& missed : outcome.missed) run.fail(missed);
    const compare::Comparison comparison =
        compare::compare_files({first.output, work.of_twin}, {again.output, work.of_twin}, {});
    if (!comparison.passed())
      return run.fail(fmt::format("non-deterministic: run {} of {} differs from run 1: {}", nth, work.repeat,
                                  comparison.summary()));
    fs::remove_all(again.output);
  }
}

void compare_with_baseline(StepRun& run, const ParityStep& work) {
  const fs::path& baseline = run.state.run.settings.baseline;
  if (baseline.empty()) return;
  for (const std::string& output : run.result.outputs) {
    compare::Comparison comparison;
    try {
      const compare::Reading& reading =
          output == output_name(run.step, "reference") ? work.of_reference : work.of_twin;
      comparison = compare::compare_files({baseline / run.state.entry.folder / output, reading},
                                          {run.state.folder / output, reading}, {});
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
  const fs::path expected = work.reference.empty() ? fs::path() : run.kept("reference");
  if (!expected.empty()) {
    const auto [written, skipped] = run.commands.run_once({"reference", work.reference, false, expected});
    if (!skipped.empty()) return run.skip(skipped);
    if (written != expected) {
      fs::remove_all(expected);
      fs::copy(written, expected, fs::copy_options::recursive);
    }
  }
  const Call call{"twin", work.twin, true, run.kept(run.state.entry.backend)};
  run.commands.take_turn(StepCommands::Access::kDevice);
  run.commands.record(call);
  if (!run.accept(run.commands.run_well(call))) return;

  // With no reference, comparing the output with itself still finds one that is unreadable or empty.
  const compare::Source output{call.output, work.of_twin};
  const compare::Comparison comparison =
      expected.empty() ? compare::compare_files(output, output, {work.rules.tolerance, work.rules.keys})
                       : compare::compare_files({expected, work.of_reference}, output, work.rules);
  for (const std::string& line : comparison.lines()) run.state.log.line("# " + line);
  if (!comparison.passed()) run.fail(comparison.summary());
  if (!expected.empty()) {
    run.result.is_check = true;
    run.result.comparison = comparison;
    run.result.notes.insert(run.result.notes.end(), comparison.warnings.begin(), comparison.warnings.end());
  }
  repeat(run, work, call);
  compare_with_baseline(run, work);
  if (!run.result.is_check)
    run.result.notes.emplace_back("the output is kept, and was compared with nothing");
}

}  // namespace twinproof::retest
