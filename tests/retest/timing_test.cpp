// Timing against a test clock: no test here measures real time.
#include "retest/timing.h"

#include <gmock/gmock.h>

#include <random>

#include "retest/statistics.h"

namespace twinproof::retest {
namespace {

using Kind = report::Change::Kind;
using testing::HasSubstr;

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
  EXPECT_EQ(judge_change(found, one(linear(4, 1)), 0.05).kind, Kind::kUnresolved);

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
      one(machine.command(1), std::nullopt, {.precision = 0.01, .budget = host::Seconds(1e6)})
          .estimate.value();
  EXPECT_LE(precise.high.value() - precise.low.value(), 0.02 * precise.value);
  EXPECT_NEAR(
      one(machine.command(1), std::nullopt, {.precision = 1e-6, .budget = host::Seconds(20)}).samples.size(),
      20, 3);
}

TEST(Timing, ACommandAgainstItselfRarelyGetsAVerdict) {
  for (const int repetitions : {3, 10}) {
    NoisyMachine machine;
    int false_verdicts = 0;
    for (int trial = 0; trial < 100; ++trial) {
      const auto series = measure({machine.command(1), machine.command(1)}, std::nullopt, {repetitions});
      const Kind kind = judge_change(series[0], series[1], 0.02).kind;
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
    const report::Change change = judge_change(series[0], series[1], 0.02);
    found += change.kind == Kind::kSlower ? 1 : 0;
    covered += change.ratio.value().low < 1.3 && change.ratio.value().high > 1.3 ? 1 : 0;
    EXPECT_NE(judge_change(series[1], series[0], 0.02).kind, Kind::kSlower);
  }
  EXPECT_GE(found, 95);
  EXPECT_GE(covered, 90);
}

TEST(Timing, SameNeedsANarrowInterval) {
  const auto series = [](const std::vector<double>& samples) {
    return report::Series{{}, samples, estimate_of(samples)};
  };
  EXPECT_EQ(judge_change(series({1, 1.001, 1.002}), series({1.01, 1.011, 1.012}), 0.05).kind, Kind::kSame);
  EXPECT_EQ(judge_change(series({1, 2, 3}), series({1, 2, 3}), 0.05).kind, Kind::kUnresolved);
  EXPECT_EQ(judge_change(series({1}), series({9}), 0.05).kind, Kind::kUnresolved);
}

}  // namespace
}  // namespace twinproof::retest
