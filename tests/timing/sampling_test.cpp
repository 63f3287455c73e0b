// Sampling against a made-up meter: no test here measures real time.
#include "kit/timing/sampling.h"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "kit/report/wording.h"
#include "kit/timing/floor.h"
#include "kit/timing/statistics.h"

namespace twinproof::timing {
namespace {

using devices::Lane;
using Kind = report::Change::Kind;
using testing::Contains;
using testing::HasSubstr;

/// Its readings have 3% of noise, and one in twenty is three times as long. Its clock ticks in 32 ns.
class MadeUpMeter final : public devices::Meter {
 public:
  devices::MeterFacts facts() override { return {.method = "trace", .other_processes = company}; }
  void begin() override { batch_ = {}; }
  void chill(Lane /*lane*/, std::span<const TensorView> /*tensors*/) override {}

  void measure(Lane lane, const Work& /*work*/) override {
    const bool is_twin = lane == Lane::kTwin;
    const double factor = (1 + noise_(random_)) * (random_() % 20 == 0 ? 3 : 1) * (is_throttled() ? 2 : 1);
    const double seconds = std::round((is_twin ? twin : 2e-6) * factor / 32e-9) * 32e-9;
    batch_.of(lane).push_back(
        {.seconds = seconds,
         .unexplained = is_twin ? unexplained : 5e-6,
         .launches = {{"_Z4copyPf", seconds / 4}, {"_Z4copyPf", seconds / 4}, {"add", seconds / 2}}});
  }

  devices::Batch end() override {
    batch_.throttling = is_throttled() ? "too hot" : "";
    batch_.stray = stray;
    ++batches_;
    return batch_;
  }

  /// The warm-up goes on for a while, so each of its rounds waits.
  report::StepResult sampled() {
    batches_ = 0;
    return sample(*this, facts(), {.budget = 1e9}, [&] {
      if (batches_ == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      for (const Lane lane : {Lane::kTwin, Lane::kReference}) measure(lane, {});
    });
  }

  double twin = 2e-6;
  double unexplained = 5e-6;
  int throttled_batches = 0;
  int company = 0;
  std::string stray;

 private:
  bool is_throttled() const { return batches_ < throttled_batches; }

  devices::Batch batch_;
  int batches_ = 0;
  std::mt19937 random_{1};
  std::normal_distribution<double> noise_{0, 0.03};
};

int count_of(Kind verdict, double twin) {
  MadeUpMeter meter;
  meter.twin = twin;
  int count = 0;
  for (int i = 0; i < 100; ++i) count += meter.sampled().timing->call->verdict == verdict ? 1 : 0;
  return count;
}

TEST(Sampling, SeldomTellsAKernelFromItself) { EXPECT_GE(count_of(Kind::kSame, 2e-6), 90); }
TEST(Sampling, SeldomCallsAKernelSlowerThanItself) { EXPECT_LE(count_of(Kind::kSlower, 2e-6), 1); }
TEST(Sampling, FindsASlowdownOfFivePercent) { EXPECT_GE(count_of(Kind::kSlower, 2.1e-6), 95); }

TEST(Sampling, StopsWithNarrowIntervalsAndSumsUpEachKernel) {
  MadeUpMeter meter;
  meter.twin = 1e-5;
  meter.company = 2;
  const report::StepResult step = meter.sampled();
  const report::Timing& timing = *step.timing;
  EXPECT_LE(spread_of(*timing.twin.estimate), 0.02);
  EXPECT_LT(timing.twin.samples.size(), 100);
  EXPECT_NEAR(timing.call->speedup->value, 0.2, 0.006);
  ASSERT_EQ(timing.call->twin.kernels.size(), 2);
  EXPECT_EQ(timing.call->twin.kernels[0].name, "copy(float*)");
  EXPECT_EQ(timing.call->twin.kernels[0].launches, 2);
  EXPECT_THAT(step.notes, testing::ElementsAre("also on the card: 2 other processes"));
}

TEST(Sampling, SetsThrottledSamplesAside) {
  MadeUpMeter meter;
  meter.throttled_batches = 4;
  const report::StepResult step = meter.sampled();
  EXPECT_NEAR(step.timing->twin.estimate->value, 2e-6, 1e-7);
  EXPECT_THAT(step.notes, Contains(HasSubstr("set aside, since the device was throttled (too hot)")));
  meter.throttled_batches = 1000;
  EXPECT_THAT(report::describe(*meter.sampled().timing), HasSubstr("unresolved: the device was throttled"));
}

TEST(Sampling, ChargesTheTwinForWhatOnlyItLeavesUnexplained) {
  MadeUpMeter meter;
  meter.unexplained = 25e-6;
  EXPECT_NEAR(meter.sampled().timing->twin.estimate->value, 2e-6, 1e-7);
  meter.unexplained = 105e-6;
  EXPECT_NEAR(meter.sampled().timing->twin.estimate->value, 102e-6, 1e-6);
}

TEST(Sampling, RefusesWorkBetweenTheCalls) {
  MadeUpMeter meter;
  meter.stray = "_Z4latev";
  EXPECT_THAT([&] { meter.sampled(); },
              testing::ThrowsMessage<Refusal>(HasSubstr("ran late() between two calls")));
}

TEST(Statistics, TheIntervalOfAMedianHoldsItForASkewedDistribution) {
  std::mt19937 random(1);
  for (const size_t count : {6, 12, 41}) {
    int misses = 0;
    for (int i = 0; i < 1000; ++i) {
      std::vector<double> samples(count);
      for (double& sample : samples) sample = std::lognormal_distribution()(random);
      const report::Estimate estimate = median_estimate_of(samples);
      misses += *estimate.low > 1 || *estimate.high < 1 ? 1 : 0;
    }
    EXPECT_THAT(misses, testing::AllOf(testing::Ge(10), testing::Le(60))) << count;
  }
}

TEST(Floor, LetsResultsAndWarmArgumentsStayInTheCache) {
  const devices::MeterFacts card{.bandwidth = 4e12, .cache_bytes = 50e6};
  EXPECT_DOUBLE_EQ(floor_of({1e9, 1e9}, card, true), 1.95e9 / 5e12);
  EXPECT_DOUBLE_EQ(floor_of({20e6, 20e6}, card, true), 20e6 / 5e12);
  EXPECT_DOUBLE_EQ(floor_of({20e6, 20e6}, card, false), 5e6 / 5e12);
}

}  // namespace
}  // namespace twinproof::timing
