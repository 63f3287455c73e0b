#include "kit/prove/timed_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "kit/prove/limits.h"
#include "kit/prove/timed_caller.h"
#include "kit/timing/floor.h"
#include "kit/timing/sampling.h"
#include "kit/timing/statistics.h"

namespace twinproof::proof {
namespace {

using Callee = Call::Callee;

/// How far a result of the twin is from the reference's.
struct Distance {
  double typical = 0;
  double largest = 0;
  int64_t unlike = 0;

  /// A typical distance varies little between calls, and the largest more.
  bool is_beyond(const Distance& judged) const {
    return typical > 1.25 * judged.typical || largest > 2 * judged.largest || unlike > judged.unlike;
  }
  void raise_to(const Distance& other) {
    *this = {std::max(typical, other.typical), std::max(largest, other.largest),
             std::max(unlike, other.unlike)};
  }
};

Distance distance_between(const Workshop& workshop, const TensorView& one, const TensorView& other) {
  const passes::Totals& totals = workshop.at(one).run(
      passes::Gap{{{passes::count_of(one.shape)}}, passes::Operand(one), passes::Operand(other)});
  return {totals.typical_root(true), totals.peak(0), totals.sum(passes::Gap::kUnlike)};
}

/// The twin runs first on each set of values, so that no memory can hold their result yet. It takes as long
/// to judge a call in full as to time dozens, so each result is set beside the reference's, and is judged in
/// full whenever it is further from that than any result that has passed.
class Rounds {
 public:
  Rounds(Trial& trial, const Workshop& workshop, devices::Meter& meter, bool is_cold, bool counts_the_host)
      : trial_(trial),
        workshop_(workshop),
        meter_(meter),
        counts_the_host_(counts_the_host),
        twin_(workshop, meter, Callee::kTwin, is_cold),
        reference_(workshop, meter, Callee::kReference, is_cold),
        values_(workshop.copies(workshop.given())),
        arguments_(workshop.copies(values_)) {
    draw();
    renew(random_());
    try {
      workshop.call({Callee::kReference}, workshop.copies(values_));
    } catch (const CallFailed& failure) {
      if (failure.is_out_of_memory()) throw;
      if (!has_drawn_)
        throw Error(
            fmt::format("the reference raises {} for values like the given ones, and timed calls need "
                        "new values; give `new_args` a function that makes valid ones",
                        failure.what()));
      takes_changes_ = false;
    }
  }

  void run() {
    trial_.describe(fmt::format("new values in timed call {}", ++count_));
    const uint64_t seed = random_();
    if (has_drawn_) meter_.excuse([&] { draw(); });
    renew(seed);
    refill(true);
    const Results& twin = call_twin();
    // Our own work leaves a processor's caches and predictors colder, by a tenth of a short call's time. So
    // where the host's time counts, the same work comes before each side.
    if (counts_the_host_) {
      for (const Result& result : twin) distance_between(workshop_, result.array.view, result.array.view);
      renew(seed);
    }
    refill(counts_the_host_);
    const Results& reference = reference_.call(arguments_);
    if (counts_the_host_) workshop_.first_changed(values_, arguments_);
    for (size_t k = 0; count_ <= 2 && k < twin.size(); ++k)
      hashes_.at(count_ - 1) +=
          compare::profile_of(workshop_.at(twin[k].array.view), twin[k].array.view).hash;
    bool is_doubtful = judged_.empty() || mismatch_of_form(twin, reference, true);
    std::vector<Distance> distances(twin.size());
    for (size_t k = 0; k < twin.size() && !mismatch_of_form(twin, reference, true); ++k) {
      distances[k] = distance_between(workshop_, twin[k].array.view, reference[k].array.view);
      is_doubtful = is_doubtful || distances[k].is_beyond(judged_[k]);
    }
    if (!is_doubtful) return;
    meter_.excuse([&] { trial_.judge_timed(values_, twin); });
    judged_.resize(twin.size());
    for (size_t k = 0; k < twin.size(); ++k) judged_[k].raise_to(distances[k]);
  }

  bool has_changing_results() const { return hashes_[0] != hashes_[1]; }
  const TimedCaller& twin() const { return twin_; }
  const TimedCaller& reference() const { return reference_; }

 private:
  /// Takes the subject's new arguments as the ones that are changed from now on, if it has any that fit.
  void draw() {
    const Values drawn = workshop_.subject().new_arguments();
    const auto fits = [](const Array& one, const Array& other) {
      return one.view.type == other.view.type && one.view.shape == other.view.shape &&
             one.view.device.describe() == other.view.device.describe();
    };
    if (drawn.size() > sources_.size() ||
        !std::ranges::equal(drawn, std::span(sources_).first(drawn.size()), fits))
      return;
    std::ranges::copy(drawn, sources_.begin());
    has_drawn_ = has_drawn_ || !drawn.empty();
  }

  bool is_changed(size_t argument) const {
    return takes_changes_ && is_float(values_[argument].view.type) &&
           workshop_.arguments()[argument].role != Argument::Role::kFixed;
  }

  /// The values do not follow from the proof's seed, so a twin has met them in no earlier timing.
  void renew(uint64_t seed) {
    const Changes changes = renewal(workshop_, 0, true);
    for (size_t i = 0; i < values_.size(); ++i) {
      Change change = is_changed(i) ? changes(i) : Change{};
      change.seed = passes::scrambled(seed + i);
      if (is_changed(i) || has_drawn_)
        workshop_.at(values_[i].view).start(passes::copying(sources_[i].view, values_[i].view, change));
    }
  }

  /// Both sides get the same addresses, unless the framework's arrays cannot be written to again.
  void refill(bool has_new_values) {
    if (!workshop_.subject().has_views())
      return meter_.excuse([&] { arguments_ = workshop_.copies(values_); });
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!workshop_.arguments()[i].is_output && !(has_new_values && (is_changed(i) || has_drawn_))) continue;
      workshop_.at(values_[i].view).run(passes::copying(values_[i].view, arguments_[i].view));
      workshop_.subject().note_change(arguments_[i]);
    }
  }

  const Results& call_twin() {
    const Results* results = nullptr;
    try {
      trial_.watch_twin(values_, arguments_, [&] { results = &twin_.call(arguments_); }, workshop_);
    } catch (const CallFailed& failure) {
      if (failure.is_out_of_memory()) throw;
      reference_.call(workshop_.copies(values_));  // If this fails too, the values are at fault.
      trial_.disprove({fmt::format("the twin raises {}, where the reference does not", failure.what())},
                      values_);
    }
    return *results;
  }

  Trial& trial_;
  const Workshop& workshop_;
  devices::Meter& meter_;
  bool counts_the_host_;
  TimedCaller twin_;
  TimedCaller reference_;
  Values sources_ = workshop_.given();
  bool has_drawn_ = false;
  bool takes_changes_ = true;
  Values values_;
  Values arguments_;
  std::mt19937_64 random_{std::random_device()()};
  std::vector<Distance> judged_;
  int count_ = 0;
  std::array<uint64_t, 2> hashes_{};  // of the first two results
};

/// Work on a device is timed there, even if the arguments come from the host or the results go back to it.
DeviceRef device_of(const Trial& trial) {
  for (const Argument& argument : trial.workshop().arguments()) {
    if (!argument.array.view.device.is_host()) return argument.array.view.device;
  }
  for (const Result& result : trial.first_results()) {
    if (!result.array.view.device.is_host()) return result.array.view.device;
  }
  return {};
}

std::string describe_arguments(const Workshop& workshop) {
  std::vector<std::string> parts;
  for (const Argument& argument : workshop.arguments()) {
    const TensorView& view = argument.array.view;
    if (argument.role != Argument::Role::kGradient)
      parts.push_back(fmt::format("{}{}", numeric::info_of(view.type).name, compare::bracketed(view.shape)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

double bytes_read_by(const Workshop& workshop, const TimedCaller& reference) {
  double bytes = 0;
  for (const Argument& argument : workshop.arguments()) bytes += distinct_bytes_of(argument.array.view);
  for (const Held& held : reference.held()) bytes += distinct_bytes_of(held.array.view);
  return bytes;
}

report::StepResult time_and_judge(Trial& trial, const Meters& meters, const TimingOptions& asked) {
  const Workshop workshop = trial.workshop().on_own_streams();
  const DeviceRef device = device_of(trial);
  const std::unique_ptr<devices::Meter> meter =
      meters(device, [&](size_t bytes) { return workshop.memory(device, bytes); }, asked);
  const devices::MeterFacts facts = meter->facts();
  Rounds rounds(trial, workshop, *meter, asked.is_cold, facts.method != "trace");
  report::StepResult step = timing::sample(*meter, facts, asked, [&] { rounds.run(); });
  report::Timing& timing = step.timing.value();
  report::CallTiming& call = timing.call.value();
  const double seconds = timing::median_of(timing.twin.samples);
  const Results& results = rounds.twin().last();
  if (const auto sentence = breach_of_the_floor(*trial.setting(), seconds, results, facts, asked))
    throw timing::Refusal(*sentence);
  call.arguments = describe_arguments(workshop);
  if (asked.bytes == 0) call.bytes = bytes_read_by(workshop, rounds.reference()) + bytes_written_in(results);
  if (asked.flops > 0) call.arithmetic = arithmetic_limit(*trial.setting(), workshop, *meter, device);
  if (!rounds.has_changing_results())
    step.notes.emplace_back(
        "the result was the same for each timed call, so a cached result would not be noticed");
  return step;
}

}  // namespace

void probe_timed_calls(Trial& trial, const Meters& meters, const ProofOptions& options) {
  const auto refuse = [&](const Error& error) {
    trial.describe("");
    trial.disprove({error.what()}, {});
  };
  trial.begin(kTimedProbe);
  try {
    trial.account().timing = time_and_judge(trial, meters, options.timing.value());
  } catch (const timing::Refusal& refusal) {
    refuse(refusal);
  } catch (const TwinFailed& failure) {
    refuse(failure);
  }
}

}  // namespace twinproof::proof
