#include "numeric/series.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace twinproof::numeric::series {
namespace {

bool is_near(double value, long double exact, double bound = 0x1p-49) {
  return std::abs(value - exact) <= bound * std::abs(exact);
}

TEST(Series, IsWithinTheStatedError) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 40'000; ++i) {
    const double unit = std::uniform_real_distribution(-1.0, 1.0)(random);
    const double x = std::ldexp(700 * unit, -(i % 24));
    const double any = std::ldexp(unit, i % 2040 - 1016);
    ASSERT_TRUE(is_near(exp(x), expl(x))) << x;
    ASSERT_TRUE(is_near(expm1(x), expm1l(x))) << x;
    ASSERT_TRUE(is_near(tanh(x), tanhl(x))) << x;
    ASSERT_TRUE(is_near(erf(x), erfl(x))) << x;
    ASSERT_TRUE(x > 26 || is_near(erfc(x), erfcl(x), 0x1p-42)) << x;
    for (const double each : {x, any}) {
      ASSERT_TRUE(is_near(log(std::abs(each)), logl(std::abs(each)))) << each;
      ASSERT_TRUE(is_near(log1p(std::abs(each)), log1pl(std::abs(each)))) << each;
      ASSERT_TRUE(is_near(sin_cos(each).sine, sinl(each))) << each;
      ASSERT_TRUE(is_near(sin_cos(each).cosine, cosl(each))) << each;
    }
  }
  // Of all doubles, this one lies nearest to a multiple of π/2.
  const double hardest = std::ldexp(6381956970095103, 797);
  EXPECT_TRUE(is_near(sin_cos(hardest).cosine, cosl(hardest)));
}

TEST(Series, EdgesFollowIeee) {
  EXPECT_EQ(exp(-kInfinity), 0);
  EXPECT_EQ(exp(709.9), kInfinity);
  EXPECT_EQ(exp(-745), 0x1p-1074);
  EXPECT_EQ(log(0), -kInfinity);
  EXPECT_TRUE(is_near(log(0x1p-1074), logl(0x1p-1074)));
  EXPECT_EQ(tanh(-kInfinity), -1);
  EXPECT_EQ(erf(kInfinity), 1);
  EXPECT_EQ(erfc(-kInfinity), 2);
  for (const double result : {exp(kNan), log(-1), log(kNan), tanh(kNan), erf(kNan), sin_cos(kInfinity).sine})
    EXPECT_TRUE(std::isnan(result));
}

}  // namespace
}  // namespace twinproof::numeric::series
