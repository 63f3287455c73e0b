#include <cmath>

#include "video/metrics/one_metric.h"

namespace twinproof::test::psnr_test {
namespace {

using FloatPsnr = OneMetric;
using FloatMoment = OneMetric;

TEST_F(FloatPsnr, HasTheBitsOfPsnrUpTo12BitsAndTheSameCap) {
  for (const int depth : {8, 10, 12}) {
    draw("r.y4m", {37, 5, 2, depth}, [](int x, int y, int) { return 128 + x + y; });
    draw("d.y4m", {37, 5, 2, depth}, [](int x, int y, int frame) { return 128 + x + (frame == 0 ? 3 : y); });
    EXPECT_EQ(scores("float_psnr").at("float_psnr"), scores("psnr").at("psnr_y"));
    EXPECT_EQ(scores("float_psnr", 1).at("float_psnr"), 6 * depth + 12);
  }
}

TEST_F(FloatPsnr, RoundsEachSquareToAFloatAt16Bits) {
  draw("r.y4m", {37, 3, 1, 16}, [](int, int, int) { return 0; });
  draw("d.y4m", {37, 3, 1, 16}, [](int, int, int) { return 65535; });
  // 65535² is one more than a multiple of 256.
  EXPECT_NEAR(scores("float_psnr").at("float_psnr"), 10 * std::log10(4294836225.0 / 4294836224.0), 1e-14);
}

TEST_F(FloatMoment, IsInEightBitLevelsAndRoundsEachSquareToAFloat) {
  draw("r.y4m", {37, 3, 1, 16}, [](int, int, int) { return 65535; });
  draw("d.y4m", {37, 3, 1, 16}, [](int, int y, int) { return 768 * y; });
  const base::Json expected = {{"float_moment_ref1st", 65535 / 256.0},
                               {"float_moment_dis1st", 3},
                               {"float_moment_ref2nd", 4294836224 / 65536.0},
                               {"float_moment_dis2nd", 15}};
  EXPECT_EQ(scores("float_moment"), expected);
}

}  // namespace
}  // namespace twinproof::test::psnr_test
