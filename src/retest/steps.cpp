#include "retest/steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "compare/lookup.h"
#include "host/machine.h"
#include "retest/statistics.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

using report::Verdict;
using Access = StepCommands::Access;

// A stored time comes from another day, whose drift no interval shows; an interleaved one shares ours.
constexpr double kBaselineDeadZone = 0.05;
constexpr double kInterleavedDeadZone = 0.02;

std::string output_name(const Step& step, const std::string& side) {
  using enum compare::Format;
  const auto* parity = std::get_if<ParityStep>(&step.work);
  const bool is_json = !step.expectations.output_has.empty() || std::holds_alternative<TimingStep>(step.work);
  const compare::Format format = parity != nullptr ? parity->of_twin.format : is_json ? kJson : kBytes;
  return fmt::format("{}-{}.{}", file_name(step.name), side,
                     format == kBytes || format == kRaw ? "bin" : name_of(format));
}

bool has_output(const Step& step, const Words& command) {
  return uses(command, Late::kOutput) || !step.expectations.output_has.empty();
}

/// Ends a timing early, with the step's result already set.
struct Abandoned {};

class StepRun {
 public:
  StepRun(EntryState& state, const Step& step)
      : state_(state), step_(step), commands_(state, step), result_{step.name} {}

  report::StepResult run() && {
    state_.log.line("## " + step_.name);
    guarded([&] {
      if (!step_.make_fixture.empty()) {
        const SharedOutcome made = commands_.run_once({"fixture's command", step_.make_fixture});
        if (!made.skipped.empty()) return skip(made.skipped);
      }
      std::visit([&](const auto& work) { perform(work); }, step_.work);
    });
    guarded([&] {
      if (const auto trouble = commands_.clean_up()) result_.notes.push_back(*trouble);
    });
    for (const std::string& problem : result_.problems)
      state_.log.line(fmt::format("# {}: {}", name_of(result_.verdict), problem));
    return std::move(result_);
  }

 private:
  template <class Work>
  void guarded(Work work) {
    try {
      work();
    } catch (const Abandoned&) {
      return;
    } catch (const std::exception& error) {
      result_.verdict = Verdict::kError;
      result_.problems.insert(result_.problems.begin(), error.what());
    }
  }

  void fail(const std::string& problem) {
    result_.verdict = Verdict::kFail;
    if (std::ranges::count(result_.problems, problem) == 0) result_.problems.push_back(problem);
  }

  void skip(const std::string& reason) {
    if (result_.verdict == Verdict::kPass) result_.verdict = Verdict::kSkip;
    result_.problems.push_back("skipped: " + reason);
  }

  /// False if the command skipped.
  bool accept(const Outcome& outcome) {
    if (outcome.skipped()) {
      skip(outcome.account);
      return false;
    }
    for (const std::string& missed : outcome.missed) fail(missed);
    state_.is_off_device = state_.is_off_device || !outcome.missed.empty();
    result_.is_check = result_.is_check || step_.expectations.can_fail();
    result_.notes = outcome.notes;
    return true;
  }

  fs::path kept(const std::string& side) {
    return state_.folder / result_.outputs.emplace_back(output_name(step_, side));
  }

  void perform(const RunStep& work) {
    const Call call{"command", work.command, true,
                    has_output(step_, work.command) ? kept(state_.entry.backend) : fs::path()};
    commands_.take_turn(Access::kDevice);
    commands_.record(call);
    state_.may_have_changed_inputs = true;
    const Outcome outcome = commands_.run(call);
    if (outcome.ending.kind != host::Ending::Kind::kExited) throw Error(outcome.account);
    if (!outcome.ending.succeeded() && !outcome.skipped()) fail(outcome.account);
    result_.is_check = accept(outcome);
  }

  void perform(const ParityStep& work) {
    const fs::path expected = work.reference.empty() ? fs::path() : kept("reference");
    if (!expected.empty()) {
      const auto [written, skipped] = commands_.run_once({"reference", work.reference, false, expected});
      if (!skipped.empty()) return skip(skipped);
      if (written != expected) {
        fs::remove_all(expected);
        fs::copy(written, expected, fs::copy_options::recursive);
      }
    }
    const Call call{"twin", work.twin, true, kept(state_.entry.backend)};
    commands_.take_turn(Access::kDevice);
    commands_.record(call);
    if (!accept(commands_.run_well(call))) return;

    // With no reference, comparing the output with itself still finds one that is unreadable or empty.
    const compare::Source output{call.output, work.of_twin};
    const compare::Comparison comparison =
        expected.empty() ? compare::compare_files(output, output, {work.rules.tolerance, work.rules.keys})
                         : compare::compare_files({expected, work.of_reference}, output, work.rules);
    for (const std::string& line : comparison.lines()) state_.log.line("# " + line);
    if (!comparison.passed()) fail(comparison.summary());
    if (!expected.empty()) {
      result_.is_check = true;
      result_.comparison = comparison;
      result_.notes.insert(result_.notes.end(), comparison.warnings.begin(), comparison.warnings.end());
    }
    repeat(work, call);
    compare_with_baseline(work);
    if (!result_.is_check) result_.notes.emplace_back("the output is kept, and was compared with nothing");
  }

  void repeat(const ParityStep& work, const Call& first) {
    Call again = first;
    again.output = state_.folder / output_name(step_, state_.entry.backend + "-again");
    for (int64_t run = 2; run <= work.repeat; ++run) {
      result_.is_check = true;
      const Outcome outcome = commands_.run_well(again);
      if (outcome.skipped())
        return fail(fmt::format("non-deterministic: run {} of {} skipped", run, work.repeat));
      for (const std::string& missed : outcome.missed) fail(missed);
      const compare::Comparison comparison =
          compare::compare_files({first.output, work.of_twin}, {again.output, work.of_twin}, {});
      if (!comparison.passed())
        return fail(fmt::format("non-deterministic: run {} of {} differs from run 1: {}", run, work.repeat,
                                comparison.summary()));
      fs::remove_all(again.output);
    }
  }

  void compare_with_baseline(const ParityStep& work) {
    const fs::path& baseline = state_.run.settings.baseline;
    if (baseline.empty()) return;
    for (const std::string& output : result_.outputs) {
      compare::Comparison comparison;
      try {
        const compare::Reading& reading =
            output == output_name(step_, "reference") ? work.of_reference : work.of_twin;
        comparison = compare::compare_files({baseline / state_.entry.folder / output, reading},
                                            {state_.folder / output, reading}, {});
      } catch (const std::exception& error) {
        const std::string trouble = fs::exists(baseline / state_.entry.folder / output)
                                        ? error.what()
                                        : "the baseline has no " + (state_.entry.folder / output).string();
        if (work.must_equal_baseline) throw Error(trouble);
        result_.notes.push_back(trouble);
        continue;
      }
      result_.is_check = result_.is_check || work.must_equal_baseline;
      const std::string text = fmt::format("{} differs from the baseline: {}", output, comparison.summary());
      if (!comparison.passed() && work.must_equal_baseline) fail(text);
      if (!comparison.passed() && !work.must_equal_baseline) result_.notes.push_back(text);
      result_.against_baseline[output] = std::move(comparison);
    }
  }

  Contender contender(const TimingStep& work, Call call) {
    if (uses(call.words, Late::kOutput) || work.own_clock ||
        (call.is_subject && (has_output(step_, call.words) || !work.counted.empty()))) {
      call.output = state_.folder / output_name(step_, "timed");
    }
    commands_.record(call);
    const auto run = [this, &work, call](int64_t count) mutable {
      call.count = count;
      const Outcome outcome = commands_.run_well(call);
      if ((call.is_subject || outcome.skipped()) && (!accept(outcome) || !outcome.missed.empty()))
        throw Abandoned();
      Measurement measurement{outcome.ending.elapsed.count()};
      if (call.is_subject && state_.backend.device)
        measurement.throttling = state_.backend.device->use().throttling;
      if (call.output.empty()) return measurement;
      if (work.counts) measurement.counted = compare::count_in(call.output, work.counted);
      if (const auto& clock = work.own_clock) {
        const double figure = compare::positive_number_in(call.output, clock->pointer);
        measurement.own_seconds = clock->is_rate ? static_cast<double>(count) / figure : figure;
      }
      fs::remove(call.output);
      if (call.is_subject && !work.counted.empty() && measurement.counted != count) {
        fail(fmt::format("asked for n = {}, but {} is {}", count, work.counted,
                         measurement.counted ? std::to_string(*measurement.counted) : "no count"));
        throw Abandoned();
      }
      return measurement;
    };
    return {run, !call.other_build.empty(), work.own_clock.has_value()};
  }

  fs::path other_build(const TimingStep& work) const {
    const auto& builds = state_.run.settings.other_builds;
    const auto found = builds.find(builds.contains(state_.entry.backend) ? state_.entry.backend : "");
    const bool uses_build = uses(work.command, Late::kBuild) || uses({step_.folder}, Late::kBuild) ||
                            names_build(step_.environment) ||
                            names_build(state_.run.plan.backends.at(state_.entry.backend).environment);
    if (found != builds.end() && !uses_build)
      throw Error("--other-build would time the same command twice: it does not use {build}");
    return found == builds.end() ? fs::path() : found->second;
  }

  void perform(const TimingStep& work) {
    commands_.take_turn(Access::kQuietDevice);
    const host::DeviceUse use = state_.backend.device ? state_.backend.device->use() : host::DeviceUse{};
    report::Timing timing{.unit = work.unit, .load = host::load_average(), .device_use = use.describe()};
    state_.log.line(fmt::format("# load {:.2f}{}", timing.load,
                                timing.device_use.empty() ? "" : "; device: " + timing.device_use));

    std::vector contenders = {contender(work, {"timed command", work.command, true})};
    const fs::path other = other_build(work);
    if (!other.empty())
      contenders.push_back(contender(work, {"other build's command", work.command, true, {}, 0, other}));
    if (!work.against.empty()) contenders.push_back(contender(work, {"'against' command", work.against}));
    const std::vector<report::Series> series = measure(contenders, work.counts, state_.run.settings.timing);

    if (!use.processes.empty())
      result_.notes.push_back(fmt::format("also on the card: {}", fmt::join(use.processes, ", ")));
    if (state_.is_off_device) {
      result_.notes.emplace_back("the time is not filed: a missed expectation leaves open what was timed");
      return;
    }
    timing.twin = series.front();
    if (!work.against.empty()) timing.against = series.back();
    if (!other.empty()) judge(work, timing, series[1], "the other build", kInterleavedDeadZone);
    if (const report::Timing* earlier = baseline_timing(work, !other.empty()))
      judge(work, timing, earlier->twin, "the baseline", kBaselineDeadZone);
    result_.timing = std::move(timing);
  }

  const report::Timing* baseline_timing(const TimingStep& work, bool has_other_build) {
    if (state_.run.settings.baseline.empty()) return nullptr;
    const auto entry = state_.run.baseline.find(state_.entry.folder);
    for (size_t i = 0; entry != state_.run.baseline.end() && i < entry->second.steps.size(); ++i) {
      const report::StepResult& step = entry->second.steps[i];
      if (step.name == step_.name && step.timing && step.timing->unit == work.unit) return &*step.timing;
    }
    if (has_other_build) return nullptr;
    if (work.max_slowdown) throw Error("the baseline has no such timing, so max_slowdown cannot be checked");
    result_.notes.emplace_back("the baseline has no such timing");
    return nullptr;
  }

  void judge(const TimingStep& work, report::Timing& timing, const report::Series& theirs, const char* name,
             double dead_zone) {
    report::Change& change = timing.changes.emplace_back(judge_change(timing.twin, theirs, dead_zone));
    change.against = name;
    if (!work.max_slowdown) return;
    const double allowed = 1 + *work.max_slowdown;
    if (change.ratio && change.ratio->low > allowed) {
      fail(fmt::format("{:.0f}% slower than {}, and max_slowdown is {:g}%", 100 * (change.ratio->value - 1),
                       name, 100 * *work.max_slowdown));
    } else if (!change.ratio || change.ratio->high > allowed) {
      result_.notes.push_back(fmt::format("too noisy to show that it is within max_slowdown of {}", name));
      return;
    }
    result_.is_check = true;
  }

  EntryState& state_;
  const Step& step_;
  StepCommands commands_;
  report::StepResult result_;
};

}  // namespace

report::StepResult run_step(EntryState& state, const Step& step) { return StepRun(state, step).run(); }

Words outputs_of(const Step& step, const std::string& backend) {
  return {output_name(step, "reference"), output_name(step, backend), output_name(step, backend + "-again")};
}

}  // namespace twinproof::retest
