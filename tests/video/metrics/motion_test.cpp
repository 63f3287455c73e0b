#include "video/metrics/one_metric.h"

namespace twinproof::test::motion_test {
namespace {

using MotionV2 = OneMetric;

TEST_F(MotionV2, IsMotionUnderOtherKeysAndWithoutDebug) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 51 --height 35 --frames 5"), exits(0));
  const std::string options = "=motion_five_frame_window=true:motion_moving_average=true";
  const base::Json motion = scores("motion" + options, 3);
  EXPECT_GT(motion.at("integer_motion2_mffw_mma"), 0);
  const base::Json expected = {
      {"VMAF_integer_feature_motion_v2_sad_score_mffw_mma",
       motion.at("VMAF_integer_feature_motion_sad_score_mffw_mma")},
      {"VMAF_integer_feature_motion2_v2_score_mffw_mma", motion.at("integer_motion2_mffw_mma")},
      {"VMAF_integer_feature_motion3_v2_score_mffw_mma", motion.at("integer_motion3_mffw_mma")}};
  EXPECT_EQ(scores("motion_v2" + options, 3), expected);
  EXPECT_THAT(run_metric("motion_v2=debug=true"), exits(2, {"no option 'debug'"}));
}

}  // namespace
}  // namespace twinproof::test::motion_test
