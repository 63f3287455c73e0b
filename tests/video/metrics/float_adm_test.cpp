#include <cmath>
#include <limits>

#include "kernels/video/metrics/float_adm/formulas.h"
#include "video/metrics/one_metric.h"

namespace twinproof::test::float_adm_test {
namespace {

using namespace video::float_adm;
using FloatAdm = OneMetric;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

float sum_of_cubes(std::initializer_list<float> values) {
  std::array<video::Sum, kDigits> digits{};
  for (const float value : values) {
    const Term term = term_of(value, true, 3);
    add_shifted(digits.data(), term.mantissa, term.shift);
  }
  carry(digits.data());
  return rounded(digits.data());
}

TEST(FloatAdmFormulas, SumsAreExactAndRoundedOnce) {
  EXPECT_EQ(sum_of_cubes({}), 0);
  EXPECT_EQ(sum_of_cubes({3, 4, 5}), 216);
  EXPECT_EQ(sum_of_cubes({0x1p-49F, 0x1p-49F, 0x1p-48F}), 0xAp-147F);
  // 2^24 + 1 is a tie, which the smallest term breaks.
  EXPECT_EQ(sum_of_cubes({256, 1}), 0x1p24F);
  EXPECT_EQ(sum_of_cubes({256, 1, 0x1p-49F}), 0x1p24F + 2);
  EXPECT_EQ(sum_of_cubes({0x1p42F, 0x1p42F}), 0x1p127F);
  EXPECT_EQ(sum_of_cubes({0x1p43F, 1}), kInfinity);
}

TEST(FloatAdmFormulas, PowerIsAccurateOverEveryExponent) {
  for (const float p : {1.0F, 1.001F, 2.0F, 4.5F, 7.77777F, 20.0F}) {
    EXPECT_EQ(power(0, p), 0);
    for (int step = -14000; step < 3000; ++step) {
      const auto z = static_cast<float>(std::exp2(step / 100.0));
      const double exact = std::pow(double{z}, double{p});
      if (exact > 0x1.1p128) {
        ASSERT_EQ(power(z, p), kInfinity) << z << "^" << p;
      } else if (exact < 0x1.fp127) {
        ASSERT_NEAR(power(z, p), exact, exact * (p + 1) * 0x1p-23 + 0x1p-149) << z << "^" << p;
      }
    }
  }
}

TEST_F(FloatAdm, NeedsSeventeenSamples) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 40 --height 16 --frames 1"), exits(0));
  EXPECT_THAT(run_metric("float_adm"), exits(2, {"at least 17x17"}));
}

TEST_F(FloatAdm, AReferenceWithoutDetailHasNoImpairment) {
  draw("r.y4m", {17, 17}, [](int, int, int) { return 128; });
  draw("d.y4m", {17, 17}, [](int x, int y, int) { return x * y % 256; });
  const base::Json frame = scores("float_adm=adm_noise_weight=0");
  EXPECT_EQ(frame.at("adm2_nw_0"), 1);
  EXPECT_EQ(frame.at("aim_nw_0"), 0);
}

TEST_F(FloatAdm, KeepsLibvmafsOddities) {
  for (const char* name : {"r.y4m", "d.y4m"})
    draw(name, {40, 33}, [](int x, int y, int) { return x * y % 256; });
  const base::Json frame = scores("float_adm=adm_adm3_apply_hm=true:adm_ref_display_height=480:debug=true");
  EXPECT_EQ(frame.at("adm3_aah_rdf_480"), 0);
  EXPECT_EQ(frame.at("adm"), 1);
  EXPECT_EQ(scores("float_adm=debug=true:adm_csf_mode=7").at("adm_den_csf_7"),
            scores("float_adm=debug=true").at("adm_den"));
}

TEST_F(FloatAdm, GivesTheCheckValues) {
  NEEDS_TEST_DATA();
  use_clip("src01_576x324_8bit", 1);
  const base::Json frame = scores("float_adm");
  EXPECT_EQ(frame.at("adm2"), 0.962085785813228);
  EXPECT_EQ(frame.at("aim"), 0.011381344021125525);
  EXPECT_EQ(frame.at("adm3"), 0.9753522208960512);
}

}  // namespace
}  // namespace twinproof::test::float_adm_test
