#include "video/metrics/one_metric.h"

namespace twinproof::test::float_motion_test {
namespace {

using FloatMotion = OneMetric;

TEST_F(FloatMotion, RefusesAFilteredPlaneUnderThreeSamples) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 4 --height 9 --frames 2"), exits(0));
  EXPECT_THAT(run_metric("float_motion"), exits(0));
  EXPECT_THAT(run_metric("float_motion=motion_add_uv=true"), exits(2, {"chroma plane of at least 3x3"}));
}

TEST_F(FloatMotion, TheLargestStepCountsOnceForEachPlaneAndScale) {
  for (const char* name : {"r.y4m", "d.y4m"})
    draw(name, {40, 6, 2, 16}, [](int, int, int frame) { return 65535 * frame; });
  EXPECT_EQ(scores("float_motion=motion_filter_size=1:motion_add_uv=true:motion_add_scale1=true", 1)
                .at("motion_mdc_mau_mfs_1"),
            6 * 65535 / 256.0);
}

TEST_F(FloatMotion, TheKneeComesBeforeTheLimit) {
  for (const char* name : {"r.y4m", "d.y4m"})
    draw(name, {5, 5, 2}, [](int, int, int frame) { return 100 * frame; });
  const std::string feature =
      "float_motion=motion_filter_size=1:motion_blend_factor=0.5:motion_blend_offset=20:motion_max_val=80";
  const std::string suffix = "_mbf_0.5_mbo_20_mfs_1_mmxv_80";
  EXPECT_EQ(scores(feature, 0),
            base::Json({{"motion" + suffix, 0}, {"motion2" + suffix, 0}, {"motion3" + suffix, 60}}));
  EXPECT_EQ(scores(feature, 1),
            base::Json({{"motion" + suffix, 80}, {"motion2" + suffix, 80}, {"motion3" + suffix, 60}}));
}

TEST_F(FloatMotion, GivesTheCheckValuesAndHalvesSubsampledChromaRightly) {
  NEEDS_TEST_DATA();
  use_clip("src01_576x324_8bit", 2);
  EXPECT_EQ(scores("float_motion", 1).at("motion"), 14338396946095 / 0x1p24 / (576 * 324));
  // libvmaf reads the wrong chroma rows here, and gives 10.752986.
  EXPECT_NEAR(scores("float_motion=motion_add_uv=true:motion_add_scale1=true", 1).at("motion_mdc_mau"),
              11.124653, 1e-5);
}

}  // namespace
}  // namespace twinproof::test::float_motion_test
