#include "video/metrics/one_metric.h"

namespace twinproof::test {
namespace {

using FloatAnsnr = OneMetric;

TEST_F(FloatAnsnr, HasTheValuesOfItsDefinitionInFp64) {
  NEEDS_TEST_DATA();
  for (const auto& [clip, ansnr, anpsnr] : {std::tuple{"src01_576x324_8bit", 26.615675, 37.523080},
                                            {"sparks_480x270_10bit", 31.913423, 42.969923},
                                            {"archer_1920x1080_8bit", 40.612814, 47.879774}}) {
    use_clip(clip, 1);
    const base::Json found = scores("float_ansnr");
    EXPECT_NEAR(found.at("float_ansnr"), ansnr, 5e-7) << clip;
    EXPECT_NEAR(found.at("float_anpsnr"), anpsnr, 5e-7) << clip;
  }
}

TEST_F(FloatAnsnr, FlatPicturesGiveTheCapOrTheLargestNoise) {
  const auto flat = [](int value) { return [value](int, int) { return value; }; };
  clips(9, 5, 10, flat(700), flat(700));
  EXPECT_EQ(scores("float_ansnr"), base::Json({{"float_ansnr", 72}, {"float_anpsnr", 72}}));
  clips(700, 300, 16, flat(0), flat(65535));
  EXPECT_NEAR(scores("float_ansnr").at("float_anpsnr"), 0, 1e-12);
}

}  // namespace
}  // namespace twinproof::test
