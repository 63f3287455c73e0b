#include <cmath>
#include <random>

#include "kernels/video/metrics/float_vif/formulas.h"
#include "kernels/video/metrics/float_vif/resampling.h"
#include "video/metrics/one_metric.h"

namespace twinproof::test::float_vif_test {
namespace {

using namespace video::float_vif;
using FloatVif = OneMetric;

TEST(FloatVifFormulas, TwoFloatsGiveWhatBinary64Gives) {
  std::mt19937 random(1);
  const auto any = [&] {
    return std::ldexp(static_cast<float>(random()), static_cast<int>(random() % 40) - 56);
  };
  for (const double noise : {2.0, 0.3, 1.1e-10}) {
    const auto head = static_cast<float>(noise);
    const Channel channel{.noise = head, .noise_rest = static_cast<float>(noise - head)};
    for (int i = 0; i < 10000; ++i) {
      const float signal = any();
      const float residual = i % 2 == 0 ? 0 : any();
      ASSERT_EQ(one_plus_ratio(signal, residual, channel),
                static_cast<float>(1 + signal / (residual + noise)))
          << signal << " " << residual << " " << noise;
    }
  }
}

TEST(FloatVifFormulas, LimbsAreTheNearestFixedPointNumber) {
  for (const float term : {0.0F, 0x1p-33F, 0x3p-33F, -0x5p-33F, 0x1p-11F, 1e-3F, 13.01F, -1249.9F}) {
    const Limbs limbs = to_limbs<kFractionBits>(term);
    EXPECT_EQ((int64_t{limbs.high} << (kFractionBits - kHighLimbBits)) + limbs.low,
              std::llrint(term * 0x1p32))
        << term;
  }
}

TEST_F(FloatVif, RefusesWhatLibvmafGetsWrongOrNoticesLate) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 40 --height 16 --frames 1"), exits(0));
  EXPECT_THAT(run_metric("float_vif"), exits(0));
  EXPECT_THAT(run_metric("float_vif=vif_kernelscale=1.5"), exits(2, {"at least 24x24"}));
  EXPECT_THAT(run_metric("float_vif=vif_kernelscale=3.7113"), exits(2, {"at least 56x56"}));
  EXPECT_THAT(run_metric("float_vif=vif_prescale=0.5"), exits(2, {"at least 31x31"}));
  EXPECT_THAT(run_metric("float_vif=vif_kernelscale=0.9"), exits(2, {"within 0.001 of one of 0.44444"}));
  EXPECT_THAT(run_metric("float_vif=vif_sigma_nsq=0"), exits(2, {"above 1e-10"}));
}

TEST_F(FloatVif, LostDetailScoresZeroOrItsFloor) {
  draw("r.y4m", {32, 32}, [](int x, int, int) { return 8 * x; });
  draw("d.y4m", {32, 32}, [](int, int, int) { return 128; });
  const base::Json expected = {{"vif_scale0_s2miv_0.25", 0},
                               {"vif_scale1_s2miv_0.25", 0},
                               {"vif_scale2_s2miv_0.25", 0.25},
                               {"vif_scale3_s2miv_0.25", 0}};
  EXPECT_EQ(scores("float_vif=vif_scale2_min_val=0.25"), expected);
}

TEST_F(FloatVif, GivesTheCheckValues) {
  NEEDS_TEST_DATA();
  use_clip("src01_576x324_8bit", 1);
  const base::Json plain = scores("float_vif=debug=true");
  constexpr std::array<std::array<int64_t, 2>, kScales> kSums = {{{2837266476208208, 5610432565591552},
                                                                  {922261425660038, 1049163366131200},
                                                                  {225367262465472, 240297384453120},
                                                                  {55176600957120, 57220982609920}}};
  for (int scale = 0; scale < kScales; ++scale) {
    EXPECT_EQ(plain.at(fmt::format("vif_num_scale{}", scale)), kSums[scale][0] / 0x1p32);
    EXPECT_EQ(plain.at(fmt::format("vif_den_scale{}", scale)), kSums[scale][1] / 0x1p32);
  }
  EXPECT_NEAR(scores("float_vif=vif_prescale=0.7").at("vif_scale0_ps_0.7"), 0.5238570, 2e-6);
  for (const auto& [method, expected] : {std::pair{"bilinear", 0.5963803}, {"lanczos4", 0.5342896}}) {
    EXPECT_NEAR(scores(fmt::format("float_vif=vif_prescale=0.7:vif_prescale_method={}", method))
                    .at(fmt::format("vif_scale0_ps_0.7_pm_{}", method)),
                expected, 2e-6);
  }
}

}  // namespace
}  // namespace twinproof::test::float_vif_test
