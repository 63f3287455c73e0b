#include "twinproof/test_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/report/formats.h"
#include "kit/report/result_folder.h"
#include "kit/run/watch/provenance.h"
#include "kit/timing/rival.h"

namespace twinproof {
namespace {

using report::EntryResult;
using report::StepResult;
using report::Verdict;

std::optional<report::RunResult> baseline_of(const TestRun& run) {
  const double most = run.max_slowdown.value_or(0);
  if (const bool is_sound = most >= 0 && most < 1000; !is_sound)
    throw Error(fmt::format("the slowdown that is allowed is a share from 0 up, such as 0.1, not {}",
                            *run.max_slowdown));
  if (run.baseline.empty()) {
    if (run.max_slowdown) throw Error("there is no baseline to measure a slowdown from");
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
  // Times are numbered apart from the checks, so that to add a timing renames no proof.
  std::array<std::vector<size_t>, 2> kinds;
  for (const std::string& record : test.records) {
    const StepResult& step = entry.steps.emplace_back(report::parse_record(record));
    kinds.at(step.timing ? 1 : 0).push_back(entry.steps.size() - 1);
  }
  for (const std::vector<size_t>& steps : kinds) {
    for (size_t k = 0; steps.size() > 1 && k < steps.size(); ++k)
      entry.steps[steps[k]].name += fmt::format(" {}", k + 1);
  }
  // A test that fails only by what it asserts of a speed-up has still measured it truly.
  if (std::ranges::count(entry.steps, Verdict::kFail, &StepResult::verdict) > 0)
    report::withhold_gains(entry);
  return entry;
}

const StepResult* step_like(const StepResult& step, const EntryResult* entry) {
  if (entry == nullptr) return nullptr;
  const auto found = std::ranges::find(entry->steps, step.name, &StepResult::name);
  return found == entry->steps.end() ? nullptr : &*found;
}

/// Times are paired by their arguments and caches. Several of one kind are paired in order, if there are as
/// many.
const StepResult* time_like(const StepResult& step, const EntryResult& entry,
                            const EntryResult* earlier_entry) {
  const report::CallTiming& call = step.timing.value().call.value();
  const auto alike_in = [&](const EntryResult& of) {
    std::vector<const StepResult*> alike;
    for (const StepResult& other : of.steps) {
      const report::CallTiming* its = other.timing && other.timing->call ? &*other.timing->call : nullptr;
      if (its != nullptr && its->arguments == call.arguments && its->is_cold == call.is_cold)
        alike.push_back(&other);
    }
    return alike;
  };
  const std::vector now = alike_in(entry);
  const std::vector then =
      earlier_entry == nullptr ? std::vector<const StepResult*>() : alike_in(*earlier_entry);
  return now.size() == then.size() ? then[std::ranges::find(now, &step) - now.begin()] : nullptr;
}

/// Adds to a step how its time stands to the baseline's.
timing::Judgement judge_time(StepResult& step, const EntryResult& entry, const EntryResult* earlier_entry,
                             std::optional<double> max_slowdown) {
  report::Timing& now = step.timing.value();
  timing::Rival rival;
  if (const StepResult* earlier = time_like(step, entry, earlier_entry)) {
    rival = timing::stored_rival(*earlier, now, timing::shared_its_card(step));
    const std::string& method = earlier->timing.value().call.value().method;
    if (method != now.call.value().method) rival.rule_out("it was taken by " + method);
    if (!timing::has_true_times(*earlier_entry)) rival.rule_out("that test did not pass");
  } else {
    rival.rule_out("the baseline has no such timing, or not as many of these arguments");
  }
  timing::Judgement judgement = timing::judge(now.twin, rival, max_slowdown);
  now.changes.push_back(judgement.change);
  return judgement;
}

/// Adds a note on how a proof stands to the baseline's, and returns it unless the two have the same bits.
std::optional<std::string> compare_with_earlier(StepResult& step, const EntryResult* earlier_entry) {
  const StepResult* earlier = step_like(step, earlier_entry);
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

std::vector<std::string> judge_entry(const TestRun& run, EntryResult& entry, const EntryResult* before) {
  std::vector<std::string> failures;
  const bool has_passed = entry.verdict == Verdict::kPass;
  const auto object = [&](StepResult& step, Verdict verdict, const std::string& problem) {
    step.problems.push_back(problem);
    step.verdict = verdict;
    if (entry.verdict != Verdict::kFail) entry.verdict = verdict;
    failures.push_back(entry.row + ": " + problem);
  };
  for (StepResult& step : entry.steps) {
    if (step.timing) {
      using enum timing::Judgement::Limit;
      const timing::Judgement judgement = judge_time(step, entry, before, run.max_slowdown);
      if (run.max_slowdown && has_passed && judgement.limit != kKept)
        object(step, judgement.limit == kBroken ? Verdict::kFail : Verdict::kError, judgement.account);
    } else if (!step.results_hash.empty()) {
      const std::optional<std::string> difference = compare_with_earlier(step, before);
      if (!difference || !run.must_equal_baseline || !has_passed) continue;
      step.notes.pop_back();
      object(step, Verdict::kFail, *difference);
    }
  }
  return failures;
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
    std::ranges::move(judge_entry(run, entry, before), std::back_inserter(failures));
  }
  return failures;
}

}  // namespace

struct TestBaseline::State {
  TestRun run;
  std::map<std::string, EntryResult> entries;
};

TestBaseline::TestBaseline(const TestRun& run) {
  State state{run};
  report::RunResult baseline = baseline_of(run).value_or(report::RunResult{});
  for (EntryResult& entry : baseline.entries) state.entries[entry.row] = std::move(entry);
  state_ = std::make_shared<State>(std::move(state));
}

std::vector<std::string> TestBaseline::objections_to(const TestOutcome& test) const {
  EntryResult entry = entry_of(test, {});
  const auto before = state_->entries.find(test.name);
  return judge_entry(state_->run, entry, before == state_->entries.end() ? nullptr : &before->second);
}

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
