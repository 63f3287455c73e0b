#include "kit/timing/sampling.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/machine.h"
#include "base/text.h"
#include "devices/trace.h"
#include "kit/report/wording.h"
#include "kit/timing/rival.h"
#include "kit/timing/statistics.h"

namespace twinproof::timing {
namespace {

using Clock = std::chrono::steady_clock;
using devices::Reading;
using Readings = std::vector<Reading>;

/// Six samples are the fewest whose range holds the median 95 times in 100. A dozen are taken unless the
/// budget ends first.
constexpr size_t kFewestRounds = 6;
constexpr size_t kUsualRounds = 12;
constexpr size_t kMostRounds = 2000;
/// A card that was idle reaches its full clock within this many seconds of work.
constexpr double kWarmUp = 0.01;
/// The unexplained time of a call may exceed twice the reference's by so many seconds.
constexpr double kUnexplainedLeeway = 20e-6;

std::vector<double> column(const Readings& readings, double Reading::* member) {
  std::vector<double> values(readings.size());
  std::ranges::transform(readings, values.begin(), member);
  return values;
}

double median(const Readings& readings, double Reading::* member) {
  return median_of(column(readings, member));
}

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      &std::free);
  return base::one_line(text ? text.get() : name);
}

report::Series series_of(const Readings& readings) {
  report::Series series{.samples = column(readings, &Reading::seconds),
                        .waits = column(readings, &Reading::waited)};
  if (median_of(series.samples) > 0) {
    series.estimate = median_estimate_of(series.samples);
  } else {
    series.unresolved = "it gives the device no work";
  }
  return series;
}

report::CallCost cost_of(const Readings& readings) {
  std::vector<double> rates = column(readings, &Reading::hertz);
  std::erase(rates, 0);
  report::CallCost cost{median(readings, &Reading::host), median(readings, &Reading::elapsed),
                        rates.empty() ? 0 : median_of(rates)};
  std::map<std::string, std::vector<double>> durations;
  for (const Reading& reading : readings) {
    for (const devices::Launch& launch : reading.launches) durations[launch.name].push_back(launch.seconds);
  }
  const auto calls = static_cast<double>(readings.size());
  for (const auto& [name, seconds] : durations) {
    // Launches of one kernel may differ in size, so their mean is taken unless there is one in each call.
    const double launches = static_cast<double>(seconds.size()) / calls;
    cost.kernels.push_back(
        {demangled(name),
         launches == 1 ? median_of(seconds) : std::accumulate(seconds.begin(), seconds.end(), 0.0) / calls,
         launches});
  }
  std::ranges::stable_sort(cost.kernels, std::greater(), &KernelTime::seconds);
  return cost;
}

class Sampler {
 public:
  Sampler(devices::Meter& meter, const TimingOptions& options, const std::function<void()>& round)
      : meter_(meter), options_(options), round_(round) {}

  void take_samples() {
    // The first round may take long to judge, so the warm-up's time starts after it.
    run_batch([this](size_t done) {
      if (done == 1) started_ = Clock::now();
      return done < 2 || spent() < kWarmUp;
    });
    started_ = Clock::now();
    for (size_t rounds = 0;
         rounds < kMostRounds && (rounds < kFewestRounds || !is_spent()) && !is_narrow();) {
      devices::Batch batch = run_batch([&](size_t done) {
        const size_t all = rounds + done;
        return done == 0 || all < kFewestRounds || (!is_spent() && (all < kUsualRounds || !is_look(all)));
      });
      rounds += batch.readings[0].size();
      if (!batch.throttling.empty()) throttling_ = batch.throttling;
      for (size_t lane = 0; lane < 2; ++lane) {
        Readings& kept = (batch.throttling.empty() ? readings_ : throttled_)[lane];
        std::ranges::move(batch.readings[lane], std::back_inserter(kept));
      }
    }
  }

  report::StepResult summary(double bias) {
    report::StepResult step{.name = "time"};
    report::Timing& timing = step.timing.emplace(report::Timing{.unit = "call"});
    report::CallTiming& call = timing.call.emplace();
    const bool is_throttled = readings_[0].size() < kFewestRounds;
    if (is_throttled) {
      std::swap(readings_, throttled_);
    } else if (!throttling_.empty()) {
      step.notes.push_back(fmt::format("{} set aside, since the device was throttled ({})",
                                       base::counted(throttled_[0].size(), "sample"), throttling_));
    }
    if (has_reference()) charge_unexplained(step.notes);
    timing.twin = series_of(readings_[0]);
    call.twin = cost_of(readings_[0]);
    if (is_throttled)
      timing.twin = {{}, timing.twin.samples, {}, "the device was throttled (" + throttling_ + ")"};
    if (has_reference()) {
      timing.against = series_of(readings_[1]);
      call.against = cost_of(readings_[1]);
      if (timing.twin.estimate && timing.against->estimate) compare_sides(timing, bias, step.notes);
    }
    for (const auto& [who, cost] : {std::pair("twin", &call.twin), {"reference", &call.against}}) {
      if (std::ranges::count(cost->kernels, devices::kUntraced, &KernelTime::name) > 0)
        step.notes.push_back(
            fmt::format("the trace lacks some of the {}'s kernels, so its whole call is counted", who));
    }
    if (timing.twin.estimate && spread_of(*timing.twin.estimate) > options_.interval)
      step.notes.emplace_back(
          "the times vary too much to be known as closely as was asked, within the budget");
    return step;
  }

 private:
  bool has_reference() const { return !readings_[1].empty(); }
  double spent() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  bool is_spent() const { return spent() >= options_.budget; }

  devices::Batch run_batch(const std::function<bool(size_t)>& goes_on) {
    meter_.begin();
    for (size_t done = 0; goes_on(done); ++done) round_();
    try {
      devices::Batch batch = meter_.end();
      if (batch.stray.empty()) return batch;
      throw Refusal(
          fmt::format("the device ran {} between two calls, so a thread works for the twin before it is "
                      "called or after it "
                      "has returned",
                      demangled(batch.stray)));
    } catch (const devices::TraceLost& lost) {
      throw Refusal(fmt::format("a call has disturbed the timer, as a profiler would: {}", lost.what()));
    }
  }

  /// While the verdict is open, the speed-up must be known twice as closely.
  bool is_narrow() const {
    if (readings_[0].size() < kUsualRounds) return false;
    const report::Series twin = series_of(readings_[0]);
    if (!twin.estimate) return true;
    if (spread_of(*twin.estimate) > options_.interval) return false;
    if (!has_reference()) return true;
    const report::Series reference = series_of(readings_[1]);
    if (!reference.estimate) return true;
    const report::Change change = judge(twin, {reference, true}).change;
    return spread_of(*reference.estimate) <= options_.interval &&
           spread_of(change.ratio.value()) <=
               options_.interval / (change.kind == report::Change::Kind::kUnresolved ? 2 : 1);
  }

  /// A twin may leave work for after its return, in a lazy result or in a form that no trace shows. Both
  /// sides have results of one form, so the reference shows how long it takes only to collect them.
  void charge_unexplained(std::vector<std::string>& notes) {
    const double usual = median(readings_[1], &Reading::unexplained);
    const double own = median(readings_[0], &Reading::unexplained);
    if (own <= 2 * usual + kUnexplainedLeeway) return;
    for (Reading& reading : readings_[0]) reading.seconds += std::max(reading.unexplained - usual, 0.0);
    notes.push_back(
        fmt::format("the twin's time includes {} of work that was done only after it had returned",
                    report::duration(own - usual)));
  }

  static void compare_sides(report::Timing& timing, double bias, std::vector<std::string>& notes) {
    constexpr double kPlainlyLonger = 1.2;
    report::CallTiming& call = *timing.call;
    const report::Change change =
        judge(timing.twin, {.series = *timing.against, .is_interleaved = true, .bias = bias}).change;
    const report::Estimate ratio = change.ratio.value();
    call.speedup = {1 / ratio.value, 1 / ratio.high.value(), 1 / ratio.low.value()};
    call.verdict = change.kind;
    if (ratio.value < 1 && call.twin.elapsed_seconds > kPlainlyLonger * call.against.elapsed_seconds) {
      notes.push_back(fmt::format(
          "with the host's part, one call takes the twin {} and the reference only {}",
          report::duration(call.twin.elapsed_seconds), report::duration(call.against.elapsed_seconds)));
    }
  }

  devices::Meter& meter_;
  const TimingOptions& options_;
  const std::function<void()>& round_;
  Clock::time_point started_;
  std::array<Readings, 2> readings_;
  std::array<Readings, 2> throttled_;
  std::string throttling_;
};

}  // namespace

void check(const TimingOptions& options) {
  if (const bool is_a_share = options.interval > 0 && options.interval < 1; !is_a_share)
    throw Error(fmt::format("interval is a share between 0 and 1, such as 0.02, not {}", options.interval));
  for (const auto& [name, value] :
       {std::pair("budget", options.budget), {"flops", options.flops}, {"bytes", options.bytes}}) {
    if (!std::isfinite(value) || value < 0)
      throw Error(fmt::format("{} is a finite number from 0 up, not {}", name, value));
  }
}

report::StepResult sample(devices::Meter& meter, const devices::MeterFacts& facts,
                          const TimingOptions& options, const std::function<void()>& round) {
  const double load = base::load_average();
  Sampler sampler(meter, options, round);
  sampler.take_samples();
  report::StepResult step = sampler.summary(facts.bias);
  report::Timing& timing = step.timing.value();
  timing.load = load;
  timing.device = facts.device;
  timing.device_use = facts.use;
  report::CallTiming& call = timing.call.value();
  call.method = facts.method;
  call.is_cold = options.is_cold;
  call.bytes = options.bytes;
  call.flops = options.flops;
  call.bandwidth = facts.bandwidth;
  if (!facts.fallback.empty()) {
    step.notes.push_back(fmt::format(
        "timed with events and a wait for the whole device, since {}; the times include the host's "
        "cost of a call and some microseconds more",
        facts.fallback));
  }
  if (facts.other_processes > 0) {
    step.notes.push_back(fmt::format("{}{} other {}", kCompanyNote, facts.other_processes,
                                     facts.other_processes == 1 ? "process" : "processes"));
  }
  return step;
}

}  // namespace twinproof::timing
