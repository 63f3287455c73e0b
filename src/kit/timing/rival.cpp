#include "kit/timing/rival.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kit/timing/statistics.h"

namespace twinproof::timing {
namespace {

using ChangeKind = report::Change::Kind;

// A stored time comes from another day, whose drift no interval shows; an interleaved one shares ours.
constexpr double kBaselineDeadZone = 0.05;
constexpr double kInterleavedDeadZone = 0.02;
constexpr size_t kMostStored = 140;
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

constexpr const char* kRecordAgain = "record the baseline again";
constexpr const char* kRaiseTheBudget = "raise the timing's budget";

Obstacle obstacle_between(const report::Series& ours, const Rival& rival) {
  if (rival.is_interleaved) return {"", "raise --timing-budget, or use a quieter machine"};
  if (contention_of(ours) > kQuiet) return {"the machine is busy", "use a quieter machine"};
  const bool is_lasting = ours.samples.size() >= kFewestStored &&
                          uncertainty_of(ours) <= std::max(uncertainty_of(rival.series) / 8, kFinestShare);
  if (contention_of(rival.series) > kQuiet)
    return {"the machine was busy when the baseline was recorded", kRecordAgain, is_lasting};
  if (is_lasting) return {"more samples of this run would not help", kRecordAgain, true};
  return {"", rival.is_of_a_command ? "raise --timing-budget" : kRaiseTheBudget};
}

}  // namespace

Judgement judge(const report::Series& ours, const Rival& rival, std::optional<double> max_slowdown) {
  const report::Series& theirs = rival.series;
  Judgement judgement{{.against = rival.is_interleaved ? "the other build" : "the baseline",
                       .their_samples = theirs.samples}};
  report::Change& change = judgement.change;
  const auto undecided = [&](const std::string& known, const char* advice, bool is_settled) {
    judgement.account =
        fmt::format("max_slowdown is undecided against {}: {}; {}{}", change.against, known, advice,
                    rival.is_of_a_command && !rival.is_interleaved ? ", or use --other-build" : "");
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
    return undecided(change.unresolved, "mend that, or raise the timing's budget", false);

  const Looks looks = max_slowdown ? Looks::kMany : Looks::kOne;
  report::Estimate ratio =
      rival.is_interleaved ? interleaved_ratio(ours, theirs, looks) : stored_ratio(ours, theirs, looks);
  const double low = ratio.low.emplace(ratio.low.value_or(0) / (1 + rival.bias));
  const double high = ratio.high.emplace(ratio.high.value_or(INFINITY) * (1 + rival.bias));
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

bool is_fit_to_store(const report::Series& series, double max_slowdown) {
  if (series.samples.size() >= kMostStored) return true;
  return series.samples.size() >= kFewestStored && contention_of(series) <= kQuiet &&
         uncertainty_of(series) <= std::max(max_slowdown / 5, kFinestShare);
}

Rival stored_rival(const report::StepResult& earlier, const report::Timing& now, bool has_company) {
  const report::Timing& then = earlier.timing.value();
  Rival rival{then.twin};
  if (then.unit != now.unit) {
    rival.rule_out(fmt::format("its unit is '{}', not '{}'", then.unit, now.unit));
  } else if (!then.device.empty() && then.device != now.device) {
    rival.rule_out(fmt::format("it was taken on {}, not on {}", then.device, now.device));
  }
  const bool had_company = shared_its_card(earlier);
  if (had_company && !has_company) rival.flatters = "the baseline shared its card with another process";
  if (has_company && !had_company) rival.handicaps = "this run shares its card with another process";
  return rival;
}

bool shared_its_card(const report::StepResult& step) {
  return std::ranges::any_of(step.notes,
                             [](const std::string& note) { return note.starts_with(kCompanyNote); });
}

bool has_true_times(const report::EntryResult& entry) {
  // A step that has a time can only have failed its limit on a slowdown, which leaves the time true.
  return entry.verdict != report::Verdict::kError &&
         std::ranges::none_of(entry.steps, [](const report::StepResult& step) {
           return step.verdict == report::Verdict::kFail && !step.timing;
         });
}

}  // namespace twinproof::timing
