#include "numeric/elementary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace twinproof::numeric {
namespace {

/// The long double functions have eleven bits to spare.
double ulps_off(double value, long double exact) {
  return static_cast<double>(std::abs(value - exact) /
                             (std::nextafter(std::abs(value), INFINITY) - std::abs(value)));
}

TEST(Elementary, IsWithinTheStatedError) {
  std::mt19937_64 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int i = 0; i < 100'000; ++i) {
    const double x = between(-700, 700) * std::ldexp(1, -(i % 20));
    const double positive = std::exp(x);
    const double power = between(-1, 1);
    ASSERT_LE(ulps_off(exp(x), expl(x)), 0.51) << x;
    ASSERT_LE(ulps_off(log2(positive), log2l(positive)), 0.51) << positive;
    ASSERT_LE(ulps_off(log10(positive), log10l(positive)), 0.51) << positive;
    ASSERT_LE(ulps_off(pow(positive, power), powl(positive, power)), 0.51) << positive << " " << power;
    ASSERT_LE(ulps_off(series_log2(positive), log2l(positive)), 4) << positive;
    // Further out, the long double's own π would be the larger error near the zeros.
    const double turn = std::round(power * 0x1p40) / 0x1p41;
    const long double sine = sinl(std::numbers::pi_v<long double> * turn);
    ASSERT_LE(ulps_off(sin_pi(turn + i % 16), i % 2 == 0 ? sine : -sine), 4) << turn;
  }
}

TEST(Elementary, ExactCasesAreExact) {
  double power_of_ten = 1;
  for (int n = 0; n <= 22; ++n, power_of_ten *= 10) {
    EXPECT_EQ(log10(power_of_ten), n);
    EXPECT_EQ(pow(10, n), power_of_ten);
  }
  for (int n = -1074; n <= 1023; ++n) EXPECT_EQ(log2(std::ldexp(1, n)), n);
  for (int n = -1022; n <= 1023; ++n) EXPECT_EQ(series_log2(std::ldexp(1, n)), n);
  for (int n = -9; n <= 9; ++n) EXPECT_EQ(sin_pi(n), 0);
  EXPECT_EQ(exp(0), 1);
}

TEST(Elementary, EdgesFollowIeee) {
  EXPECT_EQ(log10(0), -INFINITY);
  EXPECT_EQ(log2(INFINITY), INFINITY);
  EXPECT_EQ(exp(-INFINITY), 0);
  EXPECT_EQ(exp(709.9), INFINITY);
  EXPECT_EQ(pow(0, 1. / 3), 0);
  EXPECT_EQ(pow(2, 1e308), INFINITY);
  for (const double result : {log2(-1), exp(NAN), pow(-1, 0.5), pow(2, NAN), log10(NAN)})
    EXPECT_TRUE(std::isnan(result));
}

}  // namespace
}  // namespace twinproof::numeric
