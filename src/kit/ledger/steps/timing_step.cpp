// This runs a timing step, and judges its time against a baseline or another build.
#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/hash.h"
#include "base/machine.h"
#include "kit/compare/lookup.h"
#include "kit/ledger/steps/step_run.h"
#include "kit/timing/floor.h"
#include "kit/timing/statistics.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

using timing::Judgement;

/// Work of fewer seconds is seldom preempted, whatever the rest of its process waited for.
constexpr double kUninterrupted = 0.005;

/// This is thrown to end a timing early, with the step's result already set.
struct Abandoned {};

/// Unless the step says, a whole command is taken to read its largest file, or to write what it wrote as a
/// twin.
double bytes_moved(StepRun& run, const TimingStep& work, const Call& call, int64_t count) {
  if (work.bytes) return *work.bytes * static_cast<double>(work.counts ? count : 1);
  if (work.counts) return 0;
  const auto as_a_twin = run.state.twin_bytes.find(call.words.front());
  return std::max(run.commands.bytes_named_by(call),
                  as_a_twin == run.state.twin_bytes.end() ? 0 : as_a_twin->second);
}

/// The twin fails if it reports less time than its bytes take. Another command's time is only left out.
void refuse_the_impossible(StepRun& run, const TimingStep& work, const Call& call, int64_t count,
                           Measurement& measurement) {
  const double bytes = bytes_moved(run, work, call, count);
  const auto& device = run.state.backend.device;
  const bool is_on_a_card = device && device->is_gpu;
  // A command that is not the twin may run anywhere, so it gets the lower of the two floors.
  double floor = timing::floor_of_a_report(bytes, is_on_a_card, is_on_a_card ? device->rated_bandwidth() : 0);
  if (!call.is_subject) floor = std::min(floor, timing::floor_of_a_report(bytes, false, 0));
  if (measurement.own_seconds >= floor) return;
  const std::string sentence = timing::below_the_floor("it reports", measurement.own_seconds, bytes, floor);
  measurement.unresolved = sentence;
  if (!call.is_subject || !call.other_build.empty()) return;
  run.fail(sentence + (work.bytes || bytes == 0 ? "" : "; if it moves fewer, give `bytes`"));
  throw Abandoned();
}

/// Raises `most_cores` to the number of cores that a run of the command kept busy.
Contender contender(StepRun& run, const TimingStep& work, Call call, double* most_cores = nullptr) {
  if (uses(call.words, Late::kOutput) || work.own_clock ||
      (call.is_subject && (has_output(run.step, call.words) || !work.counted.empty()))) {
    call.output = run.state.folder / output_name(run.step, "timed");
  }
  run.commands.record(call);
  const auto once = [&run, &work, call, most_cores](int64_t count) mutable {
    call.count = count;
    run.commands.change_turn(work.is_against_on_host && !call.is_subject
                                 ? StepCommands::Access::kQuietHost
                                 : StepCommands::Access::kQuietDevice);
    const auto before = base::ProcessorUse::now();
    const Outcome outcome = run.commands.run_well(call);
    const auto after = base::ProcessorUse::now();
    Measurement measurement{outcome.ending.elapsed.count()};
    // A command that is only measured against must not keep max_slowdown from being checked.
    if (outcome.skipped() && work.max_slowdown && (!call.is_subject || !call.other_build.empty())) {
      if (!call.is_subject && run.result.verdict != report::Verdict::kSkip) run.skip(outcome.account);
      measurement.unresolved = outcome.account;
      return measurement;
    }
    if ((call.is_subject || outcome.skipped()) && (!run.accept(outcome) || !outcome.missed.empty()))
      throw Abandoned();
    // A card does not stop while its host waits, so a clock around the card's work loses nothing.
    if (!work.own_clock || !run.state.backend.device) {
      measurement.waited = base::seconds_waited(before, after, measurement.seconds) / measurement.seconds;
      if (most_cores != nullptr)
        *most_cores = std::max(*most_cores, (after.children - before.children) / measurement.seconds);
    }
    if (call.is_subject && run.state.backend.device)
      measurement.throttling = run.state.backend.device->use().throttling;
    if (call.output.empty()) return measurement;
    if (work.counts) measurement.counted = compare::count_in(call.output, work.counted);
    if (const auto& clock = work.own_clock) {
      const double figure = compare::positive_number_in(call.output, clock->pointer);
      measurement.own_seconds = clock->is_rate ? static_cast<double>(count) / figure : figure;
      refuse_the_impossible(run, work, call, count, measurement);
      if (std::min(measurement.own_seconds, after.children - before.children) < kUninterrupted)
        measurement.waited = 0;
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
  if (found == builds.end()) return {};
  const fs::path& other = found->second;
  if (!fs::is_directory(other)) throw Error(fmt::format("--other-build {} is not a folder", other.string()));

  const auto refuse = [](const std::string& why) {
    throw Error("--other-build would time the same command twice: " + why);
  };
  const bool surroundings_differ =
      uses({run.step.folder}, Late::kBuild) || names_build(run.step.environment) ||
      names_build(run.state.run.plan.backends.at(run.state.entry.backend).environment);
  if (!surroundings_differ && !uses(work.command, Late::kBuild)) refuse("it does not use {build}");
  const auto is_shared = [&](const std::string& word) {
    if (!uses({word}, Late::kBuild)) return true;
    std::error_code ignored;
    return fs::equivalent(ledger::bind(word, {{Late::kBuild, run.state.backend.build}}),
                          ledger::bind(word, {{Late::kBuild, other}}), ignored);
  };
  if (is_shared(mark(Late::kBuild))) refuse(other.string() + " is this run's own build");
  if (!surroundings_differ && std::ranges::all_of(work.command, is_shared))
    refuse("through a link, both builds give it the same files");
  return other;
}

/// Folders are left out of the words, since checkouts, builds and results move between runs.
std::string fingerprint_of(const TimingStep& work) {
  const std::regex folder(R"([^\s='"]{0,255}/)");
  Words words = ledger::bind(work.command, {});
  for (std::string& word : words) word = std::regex_replace(word, folder, "");
  if (work.own_clock) words.push_back(work.own_clock->pointer);
  return base::hash_text(base::shell_words(words));
}

bool has_other_counts(const std::vector<int64_t>& counts, const TimingStep& work) {
  return work.counts && !counts.empty() &&
         (counts.back() != work.counts->long_run.value_or(counts.back()) ||
          (counts.size() == 2 && counts.front() != work.counts->short_run));
}

struct Stored {
  timing::Rival rival;
  /// A time without waits, from a machine with more work than cores, may be too long by any amount.
  bool had_high_load = false;
};

std::optional<Stored> stored_time(StepRun& run, const TimingStep& work, const report::Timing& now,
                                  bool has_company) {
  const auto entry = run.state.run.baseline.find(run.state.entry.folder);
  if (entry == run.state.run.baseline.end()) return std::nullopt;
  const auto step = std::ranges::find(entry->second.steps, run.step.name, &report::StepResult::name);
  if (step == entry->second.steps.end() || !step->timing) return std::nullopt;
  const report::Timing& then = *step->timing;
  timing::Rival rival = timing::stored_rival(*step, now, has_company);
  rival.is_of_a_command = true;
  if (then.unit == now.unit && has_other_counts(then.twin.counts, work))
    rival.rule_out(fmt::format("it was taken with n = {}", fmt::join(then.twin.counts, " and ")));
  if (!timing::has_true_times(entry->second)) rival.rule_out("that entry did not pass");
  if (!then.command.empty() && then.command != now.command)
    rival.flatters = "the baseline timed another command";
  return Stored{rival, then.twin.waits.empty() && then.load > base::core_count()};
}

Judgement judge_stored(const report::Series& ours, Stored stored, const TimingStep& work, double most_cores) {
  constexpr double kSeveralCores = 1.3;
  constexpr double kHeavyContention = 0.1;
  constexpr const char* kWasBusy = "the machine was busy when the baseline was recorded";
  // Under load, a command with several threads looks like one with a single thread and more work.
  const report::Series& theirs = stored.rival.series;
  if (most_cores > kSeveralCores && !theirs.samples.empty() &&
      timing::contention_of(theirs) > kHeavyContention)
    stored.rival.flatters = kWasBusy;
  Judgement judgement = timing::judge(ours, stored.rival, work.max_slowdown);
  if (stored.had_high_load && judgement.change.kind == report::Change::Kind::kFaster) {
    judgement.change.kind = report::Change::Kind::kUnresolved;
    judgement.change.unresolved = kWasBusy;
  }
  return judgement;
}

/// The first judgement must decide max_slowdown. A baseline beside another build can only break it.
void enforce_limit(StepRun& run, const std::vector<Judgement>& judgements) {
  using enum Judgement::Limit;
  if (judgements.empty()) {
    run.result.notes.emplace_back("max_slowdown was not checked: it needs --baseline or --other-build");
    return;
  }
  for (const Judgement& judgement : judgements) {
    if (judgement.limit == kBroken) run.fail(judgement.account);
  }
  if (judgements.front().limit == kUndecided && run.result.verdict != report::Verdict::kFail)
    throw Error(judgements.front().account);
  run.result.is_check = true;
}

void time_step(StepRun& run, const TimingStep& work) {
  const fs::path other = other_build(run, work);
  const RunSettings& settings = run.state.run.settings;
  const auto& device = run.state.backend.device;
  run.commands.take_turn(StepCommands::Access::kQuietDevice);
  const devices::DeviceUse use = device ? device->use() : devices::DeviceUse{};
  report::Timing timing{.unit = work.unit,
                        .load = base::load_average(),
                        .device_use = use.describe(),
                        .command = fingerprint_of(work),
                        .device = device ? device->name : base::processor_name()};
  run.state.log.line(fmt::format("# load {:.2f}{}", timing.load,
                                 timing.device_use.empty() ? "" : "; device: " + timing.device_use));
  const std::optional<Stored> stored = stored_time(run, work, timing, !use.processes.empty());
  const bool lacks_baseline = !settings.baseline.empty() && !stored && other.empty();

  double most_cores = 0;
  std::vector contenders = {contender(run, work, {"timed command", work.command, true}, &most_cores)};
  if (!other.empty())
    contenders.push_back(contender(run, work, {"other build's command", work.command, true, {}, 0, other}));
  const bool has_against = !work.against.empty() && work.against != work.command;
  if (has_against) contenders.push_back(contender(run, work, {"'against' command", work.against}));
  const Question question = work.max_slowdown && !run.state.is_off_device
                                ? question_of(*work.max_slowdown, !other.empty(),
                                              stored ? std::optional(stored->rival) : std::nullopt)
                                : Question();
  const std::vector<report::Series> series = measure(contenders, work.counts, settings.timing, question);

  std::vector<std::string>& notes = run.result.notes;
  if (!use.processes.empty())
    notes.push_back(fmt::format("{}{}", timing::kCompanyNote, fmt::join(use.processes, ", ")));
  if (run.state.is_off_device) {
    notes.emplace_back("the time is not filed: a missed expectation leaves open what was timed");
    return;
  }
  timing.twin = series.front();
  if (has_against) timing.against = series.back();
  if (work.against == work.command)
    notes.emplace_back("'against' is left out, since it is the timed command itself");
  std::vector<Judgement> judgements;
  if (!other.empty()) judgements.push_back(timing::judge(timing.twin, {series[1], true}, work.max_slowdown));
  if (stored) judgements.push_back(judge_stored(timing.twin, *stored, work, most_cores));
  for (const Judgement& judgement : judgements) timing.changes.push_back(judgement.change);
  run.result.timing = std::move(timing);

  if (lacks_baseline && work.max_slowdown)
    throw Error("the baseline has no such timing, so max_slowdown cannot be checked");
  if (lacks_baseline) notes.emplace_back("the baseline has no such timing");
  if (work.max_slowdown) enforce_limit(run, judgements);
}

}  // namespace

void perform(StepRun& run, const TimingStep& work) {
  try {
    time_step(run, work);
  } catch (const Abandoned&) {
    return;
  }
}

}  // namespace twinproof::ledger
