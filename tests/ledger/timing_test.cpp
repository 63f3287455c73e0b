// Timing against a test clock: no test here measures real time.
#include "kit/ledger/timing/timing.h"

#include <gmock/gmock.h>

#include <random>

#include "base/machine.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"
#include "kit/timing/rival.h"
#include "kit/timing/statistics.h"

namespace twinproof::ledger {
namespace {

using Kind = report::Change::Kind;
using testing::HasSubstr;
using namespace timing;

/// A machine whose speed has 5% noise and drifts by up to 10% over some tens of runs.
class NoisyMachine {
 public:
  Contender command(double seconds) {
    return {[=, this](int64_t /*count*/) {
      return Measurement{seconds * (1 + 0.1 * std::sin(++runs_ / 15.0)) * (1 + noise_(random_))};
    }};
  }

 private:
  std::mt19937 random_{1};
  std::normal_distribution<double> noise_{0, 0.05};
  int runs_ = 0;
};

Contender linear(double start_up, double per_unit, int64_t available = INT64_MAX, bool tells = false) {
  return {[=](int64_t count) {
    const int64_t done = std::min(count, available);
    return Measurement{start_up + per_unit * static_cast<double>(done), "",
                       tells ? std::optional(done) : std::nullopt};
  }};
}

report::Series one(const Contender& contender, const std::optional<Counts>& counts = Counts{2, 22},
                   const TimingPolicy& policy = {}) {
  return measure({contender}, counts, policy).at(0);
}

TEST(Timing, TheSlopeLeavesOutStartUp) {
  EXPECT_DOUBLE_EQ(one(linear(4, 0.125)).estimate.value().value, 0.125);
  EXPECT_DOUBLE_EQ(one(linear(4, 0.125), std::nullopt).estimate.value().value, 4);
}

TEST(Timing, WarmsUpOnceAndThenAlternates) {
  std::string order;
  const auto recording = [&](char name) {
    return Contender{[&order, name](int64_t count) {
      order += name + std::to_string(count) + " ";
      return Measurement{order.size() < 7 ? 100.0 : static_cast<double>(count), "", count};
    }};
  };
  const auto series = measure({recording('a'), recording('b')}, Counts{1, 5}, {.repetitions = 2});
  EXPECT_EQ(order, "a5 b5 a1 a5 b1 b5 b1 b5 a1 a5 ");
  EXPECT_THAT(series[0].samples, testing::ElementsAre(1, 1));
}

TEST(Timing, AutoFindsACountThatOutweighsStartUp) {
  Contender other_build = linear(0.4, 1e-3);
  other_build.shares_counts = true;
  const auto long_run = [](double seconds) {
    return one(linear(0.01, 1e-3), Counts{2, {}, seconds}).counts.at(1);
  };
  EXPECT_THAT(long_run(0.05), testing::AllOf(testing::Ge(52), testing::Le(100)));
  EXPECT_THAT(long_run(1), testing::AllOf(testing::Ge(1002), testing::Le(2000)));
  const auto series = measure({linear(0.4, 1e-4), other_build, linear(0.01, 0.5)}, Counts{2}, {});
  EXPECT_THAT(series[0].counts[1], testing::AllOf(testing::Ge(4000), testing::Le(6000)));
  EXPECT_EQ(series[1].counts, series[0].counts);
  EXPECT_LE(series[2].counts[1], 6);
}

TEST(Timing, ACommandsOwnClockLeavesOutAStartUpThatVaries) {
  std::vector<int64_t> runs;
  const auto timing_itself = [&](double unit) {
    const auto run = [&runs, unit](int64_t count) {
      runs.push_back(count);
      const double work = 1e-3 * static_cast<double>(count);
      return Measurement{(runs.size() % 2 == 0 ? 0.3 : 0.9) + work, "", count, work / unit};
    };
    return Contender{.run = run, .has_own_clock = true};
  };
  EXPECT_DOUBLE_EQ(one(timing_itself(1)).estimate.value().value, 1e-3);
  EXPECT_THAT(runs, testing::ElementsAre(22, 22, 22, 22));

  runs.clear();
  const report::Series found = one(timing_itself(1), Counts{2, {}, 0.5});
  EXPECT_THAT(found.counts, testing::ElementsAre(testing::AllOf(testing::Ge(500), testing::Le(510))));
  EXPECT_EQ(runs.size(), 2 + 3);
  EXPECT_EQ(judge(found, {one(linear(4, 1))}).change.kind, Kind::kUnresolved);

  EXPECT_THAT(one(timing_itself(1e-3)).unresolved, HasSubstr("is that figure in another unit?"));
}

TEST(Timing, AQuickerLongRunIsUnresolvedNeverNegative) {
  for (const double per_unit : {-0.01, 0.0}) {
    const report::Series series = one(linear(1, per_unit));
    EXPECT_FALSE(series.estimate);
    EXPECT_THAT(series.unresolved, HasSubstr("no slower"));
    EXPECT_EQ(series.samples.size(), 3U);
  }
}

TEST(Timing, ASlopeWithinTheNoiseIsUnresolved) {
  std::vector<double> clock = {1, 1, 1.01, 1, 1.2, 1, 1.02};
  EXPECT_THAT(one({[&, i = 0](int64_t /*count*/) mutable { return Measurement{clock.at(i++)}; }}).unresolved,
              HasSubstr("within the noise"));
}

TEST(Timing, ThrottledSamplesAreSetAside) {
  const report::Series always =
      one({[](int64_t count) { return Measurement{static_cast<double>(count), "too hot"}; }});
  EXPECT_FALSE(always.estimate);
  EXPECT_THAT(always.unresolved, HasSubstr("throttled (too hot)"));
  EXPECT_EQ(always.samples.size(), 3U);

  const report::Series once = one({[run = 0](int64_t /*count*/) mutable {
                                    return ++run == 3 ? Measurement{9, "too hot"} : Measurement{1};
                                  }},
                                  std::nullopt);
  EXPECT_THAT(once.samples, testing::ElementsAre(1, 1));
}

TEST(Timing, TenFramesAreNotReportedAsTwentyTwo) {
  const report::Series told = one(linear(1, 0.1, 10, true));
  EXPECT_FALSE(told.estimate);
  EXPECT_EQ(told.unresolved, "asked for n = 22, it did 10");
  const report::Series untold = one(linear(1, 0.1, 10));
  EXPECT_FALSE(untold.estimate);
  EXPECT_THAT(untold.unresolved, HasSubstr("stops growing"));
}

TEST(Timing, RepeatsUntilThePrecisionOrTheBudget) {
  NoisyMachine machine;
  const report::Estimate precise =
      one(machine.command(1), std::nullopt, {.precision = 0.01, .budget = base::Seconds(1e6)})
          .estimate.value();
  EXPECT_LE(precise.high.value() - precise.low.value(), 0.02 * precise.value);
  EXPECT_NEAR(
      one(machine.command(1), std::nullopt, {.precision = 1e-6, .budget = base::Seconds(20)}).samples.size(),
      20, 3);
}

TEST(Timing, ACommandAgainstItselfRarelyGetsAVerdict) {
  for (const int repetitions : {3, 10}) {
    NoisyMachine machine;
    int false_verdicts = 0;
    for (int trial = 0; trial < 100; ++trial) {
      const auto series = measure({machine.command(1), machine.command(1)}, std::nullopt, {repetitions});
      const Kind kind = judge(series[0], {series[1], true}).change.kind;
      false_verdicts += kind == Kind::kFaster || kind == Kind::kSlower ? 1 : 0;
    }
    EXPECT_LE(false_verdicts, 5) << repetitions;
  }
}

TEST(Timing, ATrueSlowdownIsReportedWithAnIntervalThatHoldsIt) {
  NoisyMachine machine;
  int found = 0;
  int covered = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const auto series = measure({machine.command(1.3), machine.command(1)}, std::nullopt, {5});
    const report::Change change = judge(series[0], {series[1], true}).change;
    found += change.kind == Kind::kSlower ? 1 : 0;
    covered += change.ratio.value().low < 1.3 && change.ratio.value().high > 1.3 ? 1 : 0;
    EXPECT_NE(judge(series[1], {series[0], true}).change.kind, Kind::kSlower);
  }
  EXPECT_GE(found, 95);
  EXPECT_GE(covered, 90);
}

report::Series series_of(const std::vector<double>& samples) { return {{}, samples, estimate_of(samples)}; }

TEST(Timing, SameNeedsANarrowInterval) {
  const auto kind = [](const std::vector<double>& ours, const std::vector<double>& theirs) {
    return judge(series_of(ours), {series_of(theirs)}).change.kind;
  };
  EXPECT_EQ(kind({1, 1.001, 1.002}, {1.01, 1.011, 1.012}), Kind::kSame);
  EXPECT_EQ(kind({1, 2, 3}, {1, 2, 3}), Kind::kUnresolved);
  EXPECT_EQ(kind({1}, {9}), Kind::kUnresolved);
}

using Limit = Judgement::Limit;

/// A machine whose load comes and goes in spells of about 20 runs, and then takes `busy` times as long.
class SharedMachine {
 public:
  SharedMachine(double noise, double busy) : noise_(0, noise), busy_(busy) {}

  Contender command(double seconds, bool is_other_build = false) {
    const auto run = [=, this](int64_t /*count*/) {
      if (random_() % 20 == 0) is_busy_ = !is_busy_;
      const double stretch = is_busy_ ? busy_ : 1;
      return Measurement{.seconds = seconds * stretch * std::exp(noise_(random_)), .waited = 1 - 1 / stretch};
    };
    return {run, is_other_build};
  }

  /// Of 100 tries of a command that takes `ratio` times its rival's time, under a max_slowdown of 10%.
  std::map<Limit, int> limits(double ratio, bool is_interleaved,
                              const Question& recording = question_of(0.1, false, {})) {
    std::map<Limit, int> counts;
    for (int trial = 0; trial < 100; ++trial) {
      std::vector contenders = {command(0.1 * ratio)};
      std::optional<Rival> stored;
      if (is_interleaved) {
        contenders.push_back(command(0.1, true));
      } else {
        stored = Rival{measure({command(0.1)}, {}, {}, recording).at(0)};
      }
      const auto series = measure(contenders, {}, {}, question_of(0.1, is_interleaved, stored));
      ++counts[judge(series[0], stored.value_or(Rival{series.back(), true}), 0.1).limit];
      samples += series[0].samples.size();
    }
    return counts;
  }

  /// Of 100 tries against a stored time, with three samples on each side.
  int called_faster(double ratio) {
    int count = 0;
    for (int trial = 0; trial < 100; ++trial) {
      is_busy_ = random_() % 2 == 0;
      const Rival stored{one(command(1), {})};
      is_busy_ = random_() % 2 == 0;
      count += judge(one(command(ratio), {}), stored).change.kind == Kind::kFaster ? 1 : 0;
    }
    return count;
  }

  size_t samples = 0;

 private:
  std::mt19937 random_{1};
  std::normal_distribution<double> noise_;
  double busy_;
  bool is_busy_ = false;
};

TEST(MaxSlowdown, ASlowdownOf30PercentFailsAndAnUnchangedProgramPassesPromptly) {
  for (const double busy : {1.0, 2.0}) {
    for (const bool is_interleaved : {true, false}) {
      SCOPED_TRACE(testing::Message() << busy << " " << is_interleaved);
      auto slower = SharedMachine(0.05, busy).limits(1.3, is_interleaved);
      EXPECT_EQ(slower[Limit::kKept], 0);
      EXPECT_GE(slower[Limit::kBroken], 95) << "a baseline that met no quiet spell leaves it undecided";
      SharedMachine machine(0.05, busy);
      EXPECT_GE(machine.limits(1, is_interleaved)[Limit::kKept], 98);
      EXPECT_LE(machine.samples, 100 * 40);
    }
  }
}

TEST(MaxSlowdown, LookingAgainAndAgainDoesNotRaiseTheErrorRate) {
  auto counts = SharedMachine(0.05, 1).limits(1.1, true);
  EXPECT_LE(counts[Limit::kKept] + counts[Limit::kBroken], 8) << "5 are expected at the very limit";
}

TEST(MaxSlowdown, ABaselineOfThreeSamplesStillDecides) {
  EXPECT_GE(SharedMachine(0.02, 1).limits(1, false, {})[Limit::kKept], 98);
  EXPECT_GE(SharedMachine(0.05, 1).limits(1, false, {})[Limit::kKept], 70);
  auto slower = SharedMachine(0.05, 1).limits(1.3, false, {});
  EXPECT_EQ(slower[Limit::kKept], 0);
  EXPECT_GE(slower[Limit::kBroken], 90);
}

TEST(MaxSlowdown, StopsWhenOnlyTheBaselineIsTooNoisy) {
  const Rival stored{series_of({0.5, 1, 2})};
  const report::Series ours = measure({linear(1, 0)}, {}, {}, question_of(0.1, false, stored)).at(0);
  EXPECT_EQ(ours.samples.size(), 12U);
  EXPECT_EQ(judge(ours, stored, 0.1).limit, Limit::kUndecided);
  EXPECT_THAT(judge(ours, stored, 0.1).account, HasSubstr("would not help; record the baseline again"));
}

TEST(MaxSlowdown, ABusyBaselineHidesNoSlowdown) {
  Rival stored{series_of({2, 2, 2})};
  stored.series.waits = {1, 1, 1};
  EXPECT_EQ(judge(series_of({1, 1, 1}), stored, 0.1).limit, Limit::kKept);
  const Judgement slower = judge(series_of({1.3, 1.3, 1.3}), stored, 0.1);
  EXPECT_EQ(slower.limit, Limit::kUndecided);
  EXPECT_THAT(slower.account, HasSubstr("busy when the baseline was recorded"));
}

TEST(MaxSlowdown, AnUnresolvedTimeUsesTheBudgetAndDecidesNothing) {
  const Contender throttled{[](int64_t count) { return Measurement{static_cast<double>(count), "too hot"}; }};
  const Rival stored{one(linear(0, 9))};
  for (const auto& [contender, reason] : {std::pair(throttled, "too hot"), {linear(1, 0), "no slower"}}) {
    const auto series = measure({contender}, Counts{1, 2}, {}, question_of(0.1, false, stored));
    EXPECT_NEAR(series[0].samples.size(), 25, 6);
    EXPECT_EQ(judge(series[0], stored, 0.1).limit, Limit::kUndecided);
    EXPECT_THAT(judge(series[0], stored, 0.1).account, HasSubstr(reason));
  }
  EXPECT_THAT(judge(series_of({1}), {series_of({9, 9})}, 0.1).account, HasSubstr("has one sample"));
  EXPECT_THAT(judge(series_of({1, 1}), stored, 0.1).account, HasSubstr("same kind of counts"));
}

TEST(MaxSlowdown, ASlowAgainstCommandIsNotRunAgainForIt) {
  const auto series = measure({linear(1, 0), linear(100, 0)}, {}, {}, question_of(0.1, false, {}));
  EXPECT_EQ(series[0].samples.size(), 12U);
  EXPECT_EQ(series[1].samples.size(), 3U);
}

TEST(Timing, ALoadThatDiffersBetweenRunsIsNoGain) {
  EXPECT_LE(SharedMachine(0.02, 2).called_faster(1), 2);
  EXPECT_GE(SharedMachine(0.02, 1).called_faster(0.7), 98);
  EXPECT_GE(SharedMachine(0.05, 1).called_faster(0.5), 98);
}

TEST(Timing, OnlyWorkThatOthersKeptFromACoreCountsAsWaiting) {
  const auto waited = [](double worked, double stalled, int others) {
    return base::seconds_waited({.stalled = 0, .cores = 2}, {worked, 0, stalled, others, 2}, 1);
  };
  EXPECT_DOUBLE_EQ(waited(0.5, 1, 3), 0.5);
  EXPECT_LT(waited(0.002, 1, 3), 0.01) << "it slept on a busy machine";
  EXPECT_EQ(waited(0.5, 0, 0), 0) << "it slept on a quiet machine";
  EXPECT_EQ(waited(1.5, 1, 0), 0) << "its own threads waited for each other";
}

TEST(Timing, AnEntryThatDidNotPassShowsNoGain) {
  using enum report::Verdict;
  const auto timed = [](report::Verdict verdict, double seconds) {
    const report::Series ours = series_of({seconds, seconds});
    const report::Series theirs = series_of({7.25, 7.25});
    return report::StepResult{.verdict = verdict,
                              .timing = report::Timing{"", ours, theirs, {judge(ours, {theirs}).change}}};
  };
  const auto shown = [](report::Verdict verdict, const std::vector<report::StepResult>& steps) {
    report::EntryResult entry{.verdict = verdict, .steps = steps};
    withhold_gains(entry);
    return report::json({.entries = {entry}}) + report::notes(entry);
  };
  const auto gain = testing::AnyOf(HasSubstr("speed-up"), HasSubstr("faster"), HasSubstr("7.25"));
  EXPECT_THAT(shown(kPass, {timed(kPass, 1)}), testing::AllOf(HasSubstr("speed-up"), HasSubstr("faster")));
  for (const report::Verdict verdict : {kFail, kError}) {
    EXPECT_THAT(shown(verdict, {{.verdict = verdict}, timed(kPass, 1)}), testing::Not(gain));
    EXPECT_THAT(shown(verdict, {timed(kPass, 7), {.verdict = verdict}}), testing::Not(gain));
  }
  EXPECT_THAT(shown(kFail, {timed(kFail, 14.5)}), HasSubstr("slower, time +100.0%"));
}

}  // namespace
}  // namespace twinproof::ledger
