// The engines and the frame pipeline: what twinproof parity, which runs kernels alone, does not reach.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/sums.h"

namespace twinproof::test {
namespace {

class Pipeline : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
  }

  static std::vector<std::string> features() {
    return {"adm", "motion", "motion=motion_five_frame_window=true", "psnr", "vif"};
  }
};

TEST_P(Pipeline, ThreadCountChangesNothingWhenBuffersAreReused) {
  const TestClip clip({{37, 21}}, 40);
  const auto expected = sums_of(clip, features(), "reference", 1);
  for (const int threads : {1, 2, 3, 16})
    EXPECT_THAT(sums_of(clip, features(), GetParam(), threads), testing::ContainerEq(expected)) << threads;
}

TEST_P(Pipeline, SubsamplingKeepsTheSumsOfReportedFrames) {
  const TestClip clip({{37, 21}}, 14);
  const auto reported = [](std::vector<NamedSum> sums) {
    std::erase_if(sums,
                  [](const NamedSum& sum) { return sum.frame % 3 != 0 && !sum.name.starts_with("motion"); });
    return sums;
  };
  EXPECT_THAT(reported(sums_of(clip, features(), GetParam(), 2, 3)),
              testing::ContainerEq(reported(sums_of(clip, features(), "reference"))));
}

TEST_P(Pipeline, FiftyRunsGiveOneResult) {
  const TestClip clip({{37, 21}}, 3);
  const auto first = sums_of(clip, features(), GetParam(), 4);
  for (int run = 1; run < 50; ++run)
    ASSERT_THAT(sums_of(clip, features(), GetParam(), 4), testing::ContainerEq(first)) << "run " << run;
}

INSTANTIATE_TEST_SUITE_P(, Pipeline,
                         testing::Values("reference", "widest", "emulated32", "cuda", "hip", "sycl"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace twinproof::test
