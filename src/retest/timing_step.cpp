// A timing step: its commands as contenders, and its time against a baseline or another build.
#include <fmt/format.h>

#include <algorithm>

#include "compare/lookup.h"
#include "host/machine.h"
#include "retest/statistics.h"
#include "retest/step_run.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

// A stored time comes from another day, whose drift no interval shows; an interleaved one shares ours.
constexpr double kBaselineDeadZone = 0.05;
constexpr double kInterleavedDeadZone = 0.02;

/// Ends a timing early, with the step's result already set.
struct Abandoned {};

Contender contender(StepRun& run, const TimingStep& work, Call call) {
  if (uses(call.words, Late::kOutput) || work.own_clock ||
      (call.is_subject && (has_output(run.step, call.words) || !work.counted.empty()))) {
    call.output = run.state.folder / output_name(run.step, "timed");
  }
  run.commands.record(call);
  const auto once = [&run, &work, call](int64_t count) mutable {
    call.count = count;
    const Outcome outcome = run.commands.run_well(call);
    if ((call.is_subject || outcome.skipped()) && (!run.accept(outcome) || !outcome.missed.empty()))
      throw Abandoned();
    Measurement measurement{outcome.ending.elapsed.count()};
    if (call.is_subject && run.state.backend.device)
      measurement.throttling = run.state.backend.device->use().throttling;
    if (call.output.empty()) return measurement;
    if (work.counts) measurement.counted = compare::count_in(call.output, work.counted);
    if (const auto& clock = work.own_clock) {
      const double figure = compare::positive_number_in(call.output, clock->pointer);
      measurement.own_seconds = clock->is_rate ? static_cast<double>(count) / figure : figure;
    }
    fs::remove(call.output);
    if (call.is_subject && !work.counted.empty() && measurement.counted != count) {
      run.fail(fmt::format("asked for n = {}, but {} is {}", count, work.counted,
                           measurement.counted ? std::to_string(*measurement.counted) : "no count"));
      throw Abandoned();
    }
    return measurement;
  };
  return {once, !call.other_build.empty(), work.own_clock.has_value()};
}

fs::path other_build(StepRun& run, const TimingStep& work) {
  const auto& builds = run.state.run.settings.other_builds;
  const auto found = builds.find(builds.contains(run.state.entry.backend) ? run.state.entry.backend : "");
  const bool uses_build = uses(work.command, Late::kBuild) || uses({run.step.folder}, Late::kBuild) ||
                          names_build(run.step.environment) ||
                          names_build(run.state.run.plan.backends.at(run.state.entry.backend).environment);
  if (found != builds.end() && !uses_build)
    throw Error("--other-build would time the same command twice: it does not use {build}");
  return found == builds.end() ? fs::path() : found->second;
}

const report::Timing* baseline_timing(StepRun& run, const TimingStep& work, bool has_other_build) {
  if (run.state.run.settings.baseline.empty()) return nullptr;
  const auto entry = run.state.run.baseline.find(run.state.entry.folder);
  for (size_t i = 0; entry != run.state.run.baseline.end() && i < entry->second.steps.size(); ++i) {
    const report::StepResult& step = entry->second.steps[i];
    if (step.name == run.step.name && step.timing && step.timing->unit == work.unit) return &*step.timing;
  }
  if (has_other_build) return nullptr;
  if (work.max_slowdown) throw Error("the baseline has no such timing, so max_slowdown cannot be checked");
  run.result.notes.emplace_back("the baseline has no such timing");
  return nullptr;
}

void judge(StepRun& run, const TimingStep& work, report::Timing& timing, const report::Series& theirs,
           const char* name, double dead_zone) {
  report::Change& change = timing.changes.emplace_back(judge_change(timing.twin, theirs, dead_zone));
  change.against = name;
  if (!work.max_slowdown) return;
  const double allowed = 1 + *work.max_slowdown;
  if (change.ratio && change.ratio->low > allowed) {
    run.fail(fmt::format("{:.0f}% slower than {}, and max_slowdown is {:g}%", 100 * (change.ratio->value - 1),
                         name, 100 * *work.max_slowdown));
  } else if (!change.ratio || change.ratio->high > allowed) {
    run.result.notes.push_back(fmt::format("too noisy to show that it is within max_slowdown of {}", name));
    return;
  }
  run.result.is_check = true;
}

void time_step(StepRun& run, const TimingStep& work) {
  run.commands.take_turn(StepCommands::Access::kQuietDevice);
  const host::DeviceUse use = run.state.backend.device ? run.state.backend.device->use() : host::DeviceUse{};
  report::Timing timing{.unit = work.unit, .load = host::load_average(), .device_use = use.describe()};
  run.state.log.line(fmt::format("# load {:.2f}{}", timing.load,
                                 timing.device_use.empty() ? "" : "; device: " + timing.device_use));

  std::vector contenders = {contender(run, work, {"timed command", work.command, true})};
  const fs::path other = other_build(run, work);
  if (!other.empty())
    contenders.push_back(contender(run, work, {"other build's command", work.command, true, {}, 0, other}));
  if (!work.against.empty()) contenders.push_back(contender(run, work, {"'against' command", work.against}));
  const std::vector<report::Series> series = measure(contenders, work.counts, run.state.run.settings.timing);

  if (!use.processes.empty())
    run.result.notes.push_back(fmt::format("also on the card: {}", fmt::join(use.processes, ", ")));
  if (run.state.is_off_device) {
    run.result.notes.emplace_back("the time is not filed: a missed expectation leaves open what was timed");
    return;
  }
  timing.twin = series.front();
  if (!work.against.empty()) timing.against = series.back();
  if (!other.empty()) judge(run, work, timing, series[1], "the other build", kInterleavedDeadZone);
  if (const report::Timing* earlier = baseline_timing(run, work, !other.empty()))
    judge(run, work, timing, earlier->twin, "the baseline", kBaselineDeadZone);
  run.result.timing = std::move(timing);
}

}  // namespace

void perform(StepRun& run, const TimingStep& work) {
  try {
    time_step(run, work);
  } catch (const Abandoned&) {
    return;
  }
}

}  // namespace twinproof::retest
