#include <fmt/format.h>

#include <cmath>

#include "base/json.h"
#include "video/metrics/one_metric.h"

namespace twinproof::test::float_ssim_test {
namespace {

int texture(int x, int y) { return (x * x * 7 + y * y * 13 + x * y) % 256; }

class FloatSsim : public OneMetric {
 protected:
  Ran score(const std::string& feature) const {
    return twinproof("score -r r.y4m -d d.y4m -n --backend cpu --precision max --json -o log --feature " +
                     feature);
  }

  base::Json keys(const std::string& feature) const {
    EXPECT_THAT(score(feature), exits(0));
    return base::parse_json(read("log")).at("frames").at(0).at("metrics");
  }
};

TEST_F(FloatSsim, RefusesAPlaneThatScalingLeavesSmallerThanTheWindow) {
  clips(160, 90, 8, texture, texture);
  EXPECT_THAT(score("float_ssim=scale=8"), exits(0));
  EXPECT_THAT(score("float_ssim=scale=9"), exits(2, {"11x11", "17x10"}));
  EXPECT_THAT(score("float_ssim=scale=11"), exits(2, {"scale"}));
  clips(10, 40, 8, texture, texture);
  EXPECT_THAT(score("float_ssim"), exits(2, {"11x11", "10x40"}));
}

TEST_F(FloatSsim, ThePyramidNeeds176Pixels) {
  clips(176, 175, 8, texture, texture);
  EXPECT_THAT(score("float_ms_ssim"), exits(2, {"176x176"}));
}

TEST_F(FloatSsim, EqualPlanesScoreOneWhichIsInfinityOrTheCapInDecibels) {
  clips(480, 270, 10, texture, texture);
  for (const std::string metric : {"float_ssim", "float_ms_ssim"}) {
    for (const auto& value : keys(metric + "=enable_lcs=true")) EXPECT_EQ(value, 1.0) << metric;
    EXPECT_TRUE(keys(metric + "=enable_db=true").at(metric).is_null());
    EXPECT_EQ(keys(metric + "=enable_db=true:clip_db=true").at(metric), 115.0);
    EXPECT_EQ(keys(metric + "=clip_db=true").at(metric), 1.0);
  }
}

TEST_F(FloatSsim, FlatPlanesDifferOnlyInLuminanceAtEveryDepth) {
  const double luminance = (2 * 100 * 140 + 6.5025) / (100 * 100 + 140 * 140 + 6.5025);
  for (const int depth : {8, 10, 16}) {
    clips(
        177, 179, depth, [&](int, int) { return 100 << (depth - 8); },
        [&](int, int) { return 140 << (depth - 8); });
    EXPECT_NEAR(keys("float_ssim=scale=3").at("float_ssim").get<double>(), luminance, 5e-7);
    EXPECT_NEAR(keys("float_ms_ssim").at("float_ms_ssim").get<double>(), std::pow(luminance, 0.1333), 5e-7);
  }
}

TEST_F(FloatSsim, AnInvertedPictureGetsTheWorstScoreAndNotTheCap) {
  clips(176, 176, 8, texture, [](int x, int y) { return 255 - texture(x, y); });
  const base::Json log = keys("float_ms_ssim=enable_lcs=true:enable_db=true:clip_db=true");
  EXPECT_EQ(log.at("float_ms_ssim"), 0.0);
  EXPECT_LT(log.at("float_ms_ssim_s_scale0").get<double>(), -0.9);
}

// The window's excess weight hides the faint board's variance, but not its covariance with the strong one.
TEST_F(FloatSsim, TheStructureTermCanPassTwo) {
  clips(
      24, 24, 16, [](int x, int y) { return 65024 + 192 * ((x + y) % 2); },
      [](int x, int y) { return 65280 * ((x + y) % 2); });
  const base::Json log = keys("float_ssim=enable_lcs=true");
  const double covariance = 0.375 * 127.5 - 4e-6 * 254.375 * 127.5;
  EXPECT_NEAR(log.at("float_ssim_s").get<double>(), 1 + covariance / 29.26125, 1e-3);
}

}  // namespace
}  // namespace twinproof::test::float_ssim_test
