#include "kit/ledger/timing/rival.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kit/ledger/timing/statistics.h"

namespace twinproof::ledger {
namespace {

using ChangeKind = report::Change::Kind;

// A stored time comes from another day, whose drift no interval shows; an interleaved one shares ours.
constexpr double kBaselineDeadZone = 0.05;
constexpr double kInterleavedDeadZone = 0.02;
/// These bound the samples of a time that is to be stored, and their share of the budget.
constexpr size_t kFewestStored = 12;
constexpr size_t kMostStored = 140;
constexpr double kBudgetForStoring = 0.25;
/// Times of two runs are not worth knowing more closely than this share.
constexpr double kFinestShare = 0.005;

/// Says why a series cannot be compared, if it cannot.
std::string flaw_of(const report::Series& series, const std::string& whose) {
  if (!series.estimate || series.samples.empty() || estimate_of(series.samples).value <= 0)
    return fmt::format("{} cannot be used: {}", whose,
                       series.unresolved.empty() ? "it has no value" : series.unresolved);
  return series.samples.size() < 2 ? whose + " has one sample" : "";
}

ChangeKind kind_of(double low, double high, double dead_zone) {
  if (low > 1 + dead_zone) return ChangeKind::kSlower;
  if (high < 1 / (1 + dead_zone)) return ChangeKind::kFaster;
  return high <= 1 + 2 * dead_zone && low >= 1 / (1 + 2 * dead_zone) ? ChangeKind::kSame
                                                                     : ChangeKind::kUnresolved;
}

struct Obstacle {
  std::string cause;
  const char* advice = "";
  bool is_lasting = false;
};

constexpr const char* kRecordAgain = "record the baseline again, or use --other-build";

Obstacle obstacle_between(const report::Series& ours, const Rival& rival) {
  if (rival.is_interleaved) return {"", "raise --timing-budget, or use a quieter machine"};
  if (contention_of(ours) > kQuiet) return {"the machine is busy", "use --other-build, or a quieter machine"};
  const bool is_lasting = ours.samples.size() >= kFewestStored &&
                          uncertainty_of(ours) <= std::max(uncertainty_of(rival.series) / 8, kFinestShare);
  if (contention_of(rival.series) > kQuiet)
    return {"the machine was busy when the baseline was recorded", kRecordAgain, is_lasting};
  if (is_lasting) return {"more samples of this run would not help", kRecordAgain, true};
  return {"", "raise --timing-budget, or use --other-build"};
}

bool is_fit_to_store(const report::Series& series, double max_slowdown) {
  if (series.samples.size() >= kMostStored) return true;
  return series.samples.size() >= kFewestStored && contention_of(series) <= kQuiet &&
         uncertainty_of(series) <= std::max(max_slowdown / 5, kFinestShare);
}

}  // namespace

Judgement judge(const report::Series& ours, const Rival& rival, std::optional<double> max_slowdown) {
  const report::Series& theirs = rival.series;
  Judgement judgement{{.against = rival.is_interleaved ? "the other build" : "the baseline",
                       .their_samples = theirs.samples}};
  report::Change& change = judgement.change;
  const auto undecided = [&](const std::string& known, const char* advice, bool is_settled) {
    judgement.account =
        fmt::format("max_slowdown is undecided against {}: {}; {}", change.against, known, advice);
    judgement.is_settled = is_settled;
    return judgement;
  };

  change.unresolved = flaw_of(theirs, "its time");
  if (change.unresolved.empty() && ours.counts.size() != theirs.counts.size())
    change.unresolved = "the two times were not taken with the same kind of counts";
  if (!change.unresolved.empty() && !rival.is_interleaved)
    return undecided(change.unresolved, kRecordAgain, true);
  if (const std::string flaw = flaw_of(ours, "this run's time"); !flaw.empty()) change.unresolved = flaw;
  if (!change.unresolved.empty())
    return undecided(change.unresolved, "mend that, or raise --timing-budget", false);

  const Looks looks = max_slowdown ? Looks::kMany : Looks::kOne;
  const report::Estimate ratio =
      rival.is_interleaved ? interleaved_ratio(ours, theirs, looks) : stored_ratio(ours, theirs, looks);
  const double low = ratio.low.value_or(0);
  const double high = ratio.high.value_or(INFINITY);
  const auto doubt_about = [&](bool is_worse) { return is_worse ? rival.handicaps : rival.flatters; };
  const Obstacle obstacle = obstacle_between(ours, rival);
  change.ratio = ratio;
  change.kind = kind_of(low, high, rival.is_interleaved ? kInterleavedDeadZone : kBaselineDeadZone);
  change.unresolved = change.kind == ChangeKind::kUnresolved
                          ? obstacle.cause
                          : doubt_about(change.kind == ChangeKind::kSlower);
  if (!change.unresolved.empty()) change.kind = ChangeKind::kUnresolved;
  if (!max_slowdown) return judgement;

  const bool is_broken = low > 1 + *max_slowdown;
  if (!is_broken && !(high <= 1 + *max_slowdown)) {
    return undecided(
        fmt::format("after {} samples against {}, the time is {:+.1f}% to {:+.1f}%, and the limit is {:g}%{}",
                    ours.samples.size(), theirs.samples.size(), 100 * (low - 1), 100 * (high - 1),
                    100 * *max_slowdown, obstacle.cause.empty() ? "" : "; " + obstacle.cause),
        obstacle.advice, obstacle.is_lasting);
  }
  if (!doubt_about(is_broken).empty()) return undecided(doubt_about(is_broken), kRecordAgain, true);
  judgement.limit = is_broken ? Judgement::Limit::kBroken : Judgement::Limit::kKept;
  judgement.is_settled = true;
  if (is_broken) {
    judgement.account = fmt::format("{:.0f}% slower than {}, and max_slowdown is {:g}%",
                                    100 * (ratio.value - 1), change.against, 100 * *max_slowdown);
  }
  return judgement;
}

Question question_of(double max_slowdown, bool has_other_build, std::optional<Rival> baseline) {
  return [=, baseline = std::move(baseline)](const std::vector<report::Series>& series, double budget_used) {
    const report::Series& ours = series.front();
    if (has_other_build) return !judge(ours, {series.at(1), true}, max_slowdown).is_settled;
    if (budget_used < kBudgetForStoring && !is_fit_to_store(ours, max_slowdown)) {
      // A run with a baseline does not wait for a quiet machine just to serve as a later baseline.
      if (!baseline || ours.samples.size() < kFewestStored) return true;
    }
    return baseline && !judge(ours, *baseline, max_slowdown).is_settled;
  };
}

}  // namespace twinproof::ledger
