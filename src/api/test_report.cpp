#include "twinproof/test_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/report/formats.h"
#include "kit/report/result_folder.h"
#include "kit/run/watch/provenance.h"

namespace twinproof {
namespace {

using report::EntryResult;
using report::StepResult;
using report::Verdict;

std::optional<report::RunResult> baseline_of(const TestRun& run) {
  if (run.baseline.empty()) {
    if (run.must_equal_baseline) throw Error("there is no baseline to equal");
    return std::nullopt;
  }
  if (std::error_code absent; std::filesystem::equivalent(run.baseline, run.out, absent))
    throw Error(
        "the baseline and the result folder are the same, so every proof would be compared with itself");
  try {
    return report::parse_json(base::read_file(run.baseline / report::kResultsFile));
  } catch (const Error& error) {
    throw Error(fmt::format("the baseline {}: {}", run.baseline.string(), error.what()));
  }
}

EntryResult entry_of(const TestOutcome& test, const base::Secrets& secrets) {
  constexpr std::array kVerdicts = {Verdict::kPass, Verdict::kFail, Verdict::kError, Verdict::kSkip};
  const auto* verdict = std::ranges::find(kVerdicts, test.verdict, [](Verdict v) { return name_of(v); });
  if (verdict == kVerdicts.end())
    throw Error(fmt::format("{} has the unknown verdict '{}'", test.name, test.verdict));
  EntryResult entry{.row = test.name,
                    .backend = test.backend,
                    .verdict = *verdict,
                    .reason = test.reason,
                    .seconds = test.seconds};
  if (*verdict == Verdict::kFail || *verdict == Verdict::kError)
    entry.replay = secrets.command_line(test.replay);
  for (const std::string& record : test.records) {
    StepResult& step = entry.steps.emplace_back(report::parse_json(record).entries.at(0).steps.at(0));
    if (test.records.size() > 1) step.name += fmt::format(" {}", entry.steps.size());
  }
  return entry;
}

/// Adds a note on how a proof stands to the baseline's, and returns it unless the two have the same bits.
std::optional<std::string> compare_with_earlier(StepResult& step, const EntryResult* earlier_entry) {
  const StepResult* earlier = nullptr;
  for (size_t k = 0; earlier_entry != nullptr && k < earlier_entry->steps.size(); ++k) {
    if (earlier_entry->steps[k].name == step.name) earlier = &earlier_entry->steps[k];
  }
  const auto error_of = [](const StepResult& of) {
    return of.comparison ? of.comparison->times_rounding.value_or(0) : 0;
  };
  std::string note = "the twin's result is identical to the baseline's";
  if (earlier == nullptr || earlier->results_hash.empty()) {
    note = "the baseline has no such proof";
  } else if (earlier->inputs_hash != step.inputs_hash) {
    note = "the baseline's proof had other arguments";
  } else if (earlier->results_hash != step.results_hash) {
    note = earlier->verdict == Verdict::kPass && step.verdict == Verdict::kPass
               ? fmt::format(
                     "the twin's result differs from the baseline's: its error is {:.2f} times what rounding "
                     "explains, and was {:.2f}",
                     error_of(step), error_of(*earlier))
               : fmt::format("the twin's result differs from the baseline's, which was a {}",
                             name_of(earlier->verdict));
  } else {
    step.notes.push_back(note);
    return std::nullopt;
  }
  return step.notes.emplace_back(note);
}

std::vector<std::string> apply_baseline(const TestRun& run, const report::RunResult& baseline,
                                        report::RunResult& result) {
  std::map<std::string, const EntryResult*> earlier;
  for (const EntryResult& entry : baseline.entries) earlier[entry.row] = &entry;
  result.baseline = run.baseline;
  result.since_baseline = run::changes_since(baseline, result);
  std::vector<std::string> failures;
  for (EntryResult& entry : result.entries) {
    const EntryResult* before = earlier[entry.row];
    if (before != nullptr && before->verdict != entry.verdict)
      result.since_baseline.push_back(
          fmt::format("{}: {}, was {}", entry.row, name_of(entry.verdict), name_of(before->verdict)));
    for (StepResult& step : entry.steps) {
      if (step.results_hash.empty()) continue;
      const std::optional<std::string> difference = compare_with_earlier(step, before);
      if (!difference || !run.must_equal_baseline || entry.verdict != Verdict::kPass) continue;
      step.problems.push_back(*difference);
      step.notes.pop_back();
      step.verdict = entry.verdict = Verdict::kFail;
      failures.push_back(entry.row + ": " + *difference);
    }
  }
  return failures;
}

}  // namespace

void check_test_run(const TestRun& run) {
  if (!run.out.empty()) report::ResultFolder::check(run.out);
  baseline_of(run);
}

std::vector<std::string> write_test_reports(const TestRun& run, const std::vector<TestOutcome>& tests) {
  base::Secrets secrets;
  secrets.add_from(run.command);
  secrets.add_inherited();
  report::RunResult result{.host = report::record_host(run.root, {})};
  result.host.command = secrets.command_line(run.command);
  for (const TestOutcome& test : tests) result.entries.push_back(entry_of(test, secrets));
  std::vector<std::string> failures;
  if (const auto baseline = baseline_of(run)) failures = apply_baseline(run, *baseline, result);
  report::mask_secrets(result, secrets);
  const report::ResultFolder folder(run.out);
  report::write_reports(result, run.out);
  return failures;
}

}  // namespace twinproof
