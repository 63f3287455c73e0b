#include "kit/ledger/timing/timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "kit/timing/statistics.h"

namespace twinproof::ledger {
namespace {

constexpr int64_t kLargestCount = 1'000'000;
constexpr int kMostRepetitions = 10'000;
/// This share of the budget may go to making a time fit to be a baseline.
constexpr double kBudgetForStoring = 0.25;
/// A reported time may seem this many times as long as its process, having been printed with few digits.
constexpr double kRoundingOfAReport = 1.5;

class Lane {
 public:
  explicit Lane(const Contender& contender) : contender_(&contender) {}

  void warm_up(const std::optional<Counts>& counts, const Lane& first) {
    if (!counts) {
      run(0);
    } else if (contender_->shares_counts || counts->long_run) {
      if (!contender_->has_own_clock) series_.counts = {counts->short_run};
      series_.counts.push_back(contender_->shares_counts ? first.series_.counts.back()
                                                         : counts->long_run.value_or(0));
      run(series_.counts.back());  // The long run warms up, so that all its input is in the page cache.
    } else if (contender_->has_own_clock) {
      calibrate_own_clock(counts->short_run, counts->auto_seconds);
    } else {
      calibrate(counts->short_run, counts->auto_seconds);
    }
  }

  void repeat() {
    if (!series_.unresolved.empty()) return;
    throttled_now_ = false;
    const int64_t first = series_.counts.empty() ? 0 : series_.counts[0];
    double sample = run(first);
    double wait = last_wait_;
    int64_t units = std::max<int64_t>(first, 1);
    if (series_.counts.size() == 2) {
      short_runs_.push_back(sample);
      sample = run(series_.counts[1]) - sample;
      wait = last_wait_ - wait;
      units = series_.counts[1] - first;
    }
    (throttled_now_ ? throttled_ : series_.samples).push_back(sample / static_cast<double>(units));
    if (!throttled_now_) series_.waits.push_back(wait / static_cast<double>(units));
  }

  bool is_within(double precision) const {
    if (!series_.unresolved.empty()) return true;
    if (series_.samples.size() < 3) return false;
    const report::Estimate estimate = timing::estimate_of(series_.samples);
    return estimate.high.value_or(0) - estimate.low.value_or(0) <= 2 * precision * estimate.value;
  }

  double seconds_spent() const { return spent_; }

  bool has_given_up() const { return !series_.unresolved.empty(); }

  report::Series so_far() const {
    report::Series series = series_;
    if (series.unresolved.empty() && !throttled_.empty() && series.samples.size() < 2) {
      series.unresolved = "the device was throttled (" + throttling_ + ")";
      series.samples.insert(series.samples.end(), throttled_.begin(), throttled_.end());
      series.waits.clear();
    }
    if (!series.unresolved.empty()) return series;
    const report::Estimate estimate = timing::estimate_of(series.samples);
    // Among many slopes, a burst of noise in a short run takes a few below zero.
    const auto lost = std::ranges::count_if(series.samples, [](double sample) { return sample <= 0; });
    if (estimate.value <= 0) {
      series.unresolved = "the long run was no slower than the short one";
    } else if (series.counts.size() == 2 &&
               (5 * lost >= std::ssize(series.samples) || estimate.low.value_or(1) <= 0)) {
      series.unresolved = "the slope is within the noise; raise the long count or --reps";
    } else {
      series.estimate = estimate;
    }
    return series;
  }

  report::Series finish() {
    report::Series series = so_far();
    if (series.estimate && series.counts.size() == 2 && !is_counted_ &&
        stops_growing(series.estimate->value)) {
      series.estimate.reset();
      series.unresolved = fmt::format(
          "the time stops growing well before n = {}; is the input shorter than that, or the machine busy?",
          series.counts[1]);
    }
    return series;
  }

 private:
  double run(int64_t count) {
    const Measurement measurement = contender_->run(count);
    last_wait_ =
        measurement.waited * (contender_->has_own_clock ? measurement.own_seconds : measurement.seconds);
    if (!measurement.unresolved.empty()) series_.unresolved = measurement.unresolved;
    spent_ += measurement.seconds;
    if (!measurement.throttling.empty()) throttling_ = measurement.throttling;
    throttled_now_ = throttled_now_ || !measurement.throttling.empty();
    if (measurement.counted && !series_.counts.empty()) {
      is_counted_ = true;
      if (*measurement.counted != count)
        series_.unresolved = fmt::format("asked for n = {}, it did {}", count, *measurement.counted);
    }
    if (!contender_->has_own_clock) return measurement.seconds;
    if (measurement.own_seconds > kRoundingOfAReport * measurement.seconds) {
      series_.unresolved =
          fmt::format("it reports {:.3g} s, but ran for {:.3g} s; is that figure in another unit?",
                      measurement.own_seconds, measurement.seconds);
    }
    return measurement.own_seconds;
  }

  /// With no start-up in the time, a run of an eighth of the wanted length is enough to extrapolate from.
  void calibrate_own_clock(int64_t short_run, double wanted) {
    series_.counts = {std::max<int64_t>(short_run, 1)};
    for (int64_t& count = series_.counts[0]; count < kLargestCount;) {
      const double seconds = run(count);
      if (seconds >= wanted || !series_.unresolved.empty()) return;
      const double growth = wanted / std::max(seconds, wanted / 64);
      count = std::min(static_cast<int64_t>(static_cast<double>(count) * growth) + 1, kLargestCount);
      if (growth <= 8) return;
    }
  }

  void calibrate(int64_t short_run, double least_extra) {
    series_.counts = {short_run, short_run + 2};
    const double base = std::min(run(short_run), run(short_run));
    const double wanted = std::max(least_extra, base);
    for (int64_t& count = series_.counts[1]; count < kLargestCount;) {
      const double extra = run(count) - base;
      if (extra >= wanted || !series_.unresolved.empty()) return;
      const double growth = 1.2 * wanted / std::max(extra, wanted / 16);
      count = std::min(short_run + static_cast<int64_t>(static_cast<double>(count - short_run) * growth) + 1,
                       kLargestCount);
    }
  }

  /// If a run of half the length takes as long as the long one three times running, the input ran out, even
  /// if the output does not say so. A fresh long run tells that from a new load on the machine.
  bool stops_growing(double slope) {
    const int64_t span = series_.counts[1] - series_.counts[0];
    if (span < 4) return false;
    const double base = timing::estimate_of(short_runs_).value;
    for (int trial = 0; trial < 3; ++trial) {
      const double extra = run(series_.counts[0] + span / 2) - base;
      if (extra < 0.85 * slope * static_cast<double>(span) || extra < 0.75 * (run(series_.counts[1]) - base))
        return false;
    }
    return true;
  }

  const Contender* contender_;
  report::Series series_;
  std::vector<double> short_runs_;
  std::vector<double> throttled_;  // These samples are set aside.
  std::string throttling_;
  bool throttled_now_ = false;
  bool is_counted_ = false;
  double spent_ = 0;
  double last_wait_ = 0;  // The latest run waited for this many seconds.
};

}  // namespace

Question question_of(double max_slowdown, bool has_other_build, std::optional<timing::Rival> baseline) {
  return [=, baseline = std::move(baseline)](const std::vector<report::Series>& series, double budget_used) {
    const report::Series& ours = series.front();
    if (has_other_build) return !timing::judge(ours, {series.at(1), true}, max_slowdown).is_settled;
    if (budget_used < kBudgetForStoring && !timing::is_fit_to_store(ours, max_slowdown)) {
      // A run with a baseline does not wait for a quiet machine just to serve as a later baseline.
      if (!baseline || ours.samples.size() < timing::kFewestStored) return true;
    }
    return baseline && !timing::judge(ours, *baseline, max_slowdown).is_settled;
  };
}

std::vector<report::Series> measure(const std::vector<Contender>& contenders,
                                    const std::optional<Counts>& counts, const TimingPolicy& policy,
                                    const Question& is_open) {
  std::vector<Lane> lanes(contenders.begin(), contenders.end());
  for (Lane& lane : lanes) lane.warm_up(counts, lanes.front());
  const auto wants_more = [&] {
    double spent = 0;
    for (const Lane& lane : lanes) spent += lane.seconds_spent();
    return policy.precision && spent < policy.budget.count() &&
           !std::ranges::all_of(lanes, [&](const Lane& lane) { return lane.is_within(*policy.precision); });
  };
  int done = 0;
  const auto repeat = [&](std::span<Lane> these) {
    for (size_t i = 0; i < these.size(); ++i) these[done % 2 == 0 ? i : these.size() - 1 - i].repeat();
    ++done;
  };
  while (done < policy.repetitions || (done < kMostRepetitions && wants_more())) repeat(lanes);

  const auto judged =
      std::span(lanes).first(1 + std::ranges::count_if(contenders, &Contender::shares_counts));
  for (const int first_look = done; is_open && done < kMostRepetitions; repeat(judged)) {
    double spent = 0;
    for (const Lane& lane : judged) spent += lane.seconds_spent();
    if (spent >= policy.budget.count() || std::ranges::any_of(judged, &Lane::has_given_up)) break;
    if (done != first_look && !timing::is_look(done)) continue;
    std::vector<report::Series> series(judged.size());
    std::ranges::transform(judged, series.begin(), &Lane::so_far);
    if (!is_open(series, spent / policy.budget.count())) break;
  }
  std::vector<report::Series> series(lanes.size());
  std::ranges::transform(lanes, series.begin(), &Lane::finish);
  return series;
}

}  // namespace twinproof::ledger
