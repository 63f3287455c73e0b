// Elementary functions of a double, for host and device. They use only IEEE addition, multiplication and
// division, so they give the same bits everywhere. Each is within 2^-49 of the true value, relatively, and
// erfc within 2^-42.
#pragma once

#include <limits>
#include <numbers>

#include "numeric/codec.h"
#include "numeric/elementary.h"
#include "numeric/rolled.h"

namespace twinproof::numeric::series {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TP_HOST_DEVICE bool is_nan(double x) { return __builtin_isnan(x) != 0; }
TP_HOST_DEVICE double absolute(double x) { return __builtin_fabs(x); }

/// e^r − 1 for |r| ≤ ln 2 / 2. Odd and even powers are two chains, which a processor overlaps.
TP_HOST_DEVICE double expm1_near_zero(double r) {
  const double q = r * r;
  const double even =
      1. / 2 + q * (1. / 24 + q * (1. / 720 + q * (1. / 40320 + q * (1. / 3628800 + q * (1. / 479001600)))));
  const double odd =
      1. / 6 +
      q * (1. / 120 + q * (1. / 5040 + q * (1. / 362880 + q * (1. / 39916800 + q * (1. / 6227020800)))));
  return r + q * (even + r * odd);
}

// NOLINTNEXTLINE(modernize-use-std-numbers)
constexpr double kLn2Head = 0x1.62e42feep-1;  // 32 bits, so that its product with n is exact
constexpr double kLn2Tail = 0x1.a39ef35793c76p-33;

/// kernels/dnn/steps/simd_points.cpp has the same operations on vectors.
TP_HOST_DEVICE double exp(double x) {
  if (!(x < 710)) return x + kInfinity;
  if (x < -746) return 0;
  const int n = static_cast<int>(x * std::numbers::log2e + 2048.5) - 2048;
  const double r = (x - n * kLn2Head) - n * kLn2Tail;
  return (1 + expm1_near_zero(r)) * power_of_two(n / 2) * power_of_two(n - n / 2);
}

TP_HOST_DEVICE double expm1(double x) { return absolute(x) < 0.34 ? expm1_near_zero(x) : exp(x) - 1; }

TP_HOST_DEVICE double log(double x) {
  if (x == 0) return -kInfinity;
  if (x < 0) return kNan;
  if (!(x < kInfinity)) return x;
  const bool is_subnormal = x < 0x1p-1022;
  return (series_log2(is_subnormal ? x * 0x1p54 : x) - (is_subnormal ? 54 : 0)) * std::numbers::ln2;
}

/// For a finite x ≥ 0. The quotient undoes the rounding of 1 + x.
TP_HOST_DEVICE double log1p(double x) {
  const double sum = 1 + x;
  return sum == 1 ? x : log(sum) * (x / (sum - 1));
}

TP_HOST_DEVICE double tanh(double x) {
  const double grown = expm1(absolute(x) > 20 ? 40 : 2 * absolute(x));
  return __builtin_copysign(grown / (grown + 2), x);
}

/// erf x for |x| < 2, by a series whose terms have one sign; beyond, erfc |x|, by its continued fraction.
TP_HOST_DEVICE double erf_or_tail(double x) {
  const double bell = exp(-x * x) * std::numbers::inv_sqrtpi;
  if (absolute(x) < 2) {
    double sum = 1;
    TP_ROLLED
    for (int odd = 67; odd > 1; odd -= 2) sum = 1 + sum * (2 * x * x / odd);
    return 2 * x * sum * bell;
  }
  double fraction = absolute(x);
  TP_ROLLED
  for (int n = 56; n > 0; --n) fraction = absolute(x) + 0.5 * n / fraction;
  return bell / fraction;
}

TP_HOST_DEVICE double erf(double x) {
  const double part = erf_or_tail(x);
  return absolute(x) < 2 ? part : __builtin_copysign(1 - part, x);
}

TP_HOST_DEVICE double erfc(double x) {
  const double part = erf_or_tail(x);
  if (absolute(x) < 2) return 1 - part;
  return x < 0 ? 2 - part : part;
}

/// An angle as quarters · π/2 + rest, with |rest| ≤ π/4; whole turns are left out.
struct Turn {
  uint32_t quarters;
  double rest;
};

/// For a finite x ≥ 0. It multiplies the significand by just those bits of 2/π that matter at its exponent.
TP_HOST_DEVICE Turn turn_of(double x) {
  if (x <= std::numbers::pi / 4) return {0, x};
  constexpr uint32_t kTwoOverPi[] = {
      // from the bit of 2^63 down
      0x00000000, 0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
      0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
      0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B,
      0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D,
      0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046};
  constexpr int kLimbs = 6;
  const auto bits = from_bits<uint64_t>(x);
  const uint64_t low = bits & UINT32_MAX;
  const uint64_t high = (bits >> 32 & 0xFFFFF) | 0x100000;
  const int start = static_cast<int>(bits >> 52) - 1075 + 62;
  uint32_t turns[kLimbs];  // the fraction of x / 2π
  uint64_t carry = 0;
  for (int i = kLimbs - 1; i >= 0; --i) {
    const uint64_t pair = uint64_t{kTwoOverPi[start / 32 + i]} << 32 | kTwoOverPi[start / 32 + i + 1];
    const uint64_t limb = pair << start % 32 >> 32;
    const uint64_t sum = limb * low + (carry & UINT32_MAX);
    turns[i] = static_cast<uint32_t>(sum);
    carry = (sum >> 32) + (carry >> 32) + limb * high;
  }
  double rest = static_cast<int32_t>(turns[0] << 2) >> 2;
  for (int i = 1; i < kLimbs; ++i) rest += turns[i] * power_of_two(-32 * i);
  return {(turns[0] + (1U << 29)) >> 30, rest * (0x1p-31 * std::numbers::pi)};
}

struct SineAndCosine {
  double sine;
  double cosine;
};

TP_HOST_DEVICE SineAndCosine sin_cos(double x) {
  if (!(absolute(x) < kInfinity)) return {kNan, kNan};
  const Turn turn = turn_of(absolute(x));
  const double square = turn.rest * turn.rest;
  SineAndCosine both{1, 1};
  TP_ROLLED
  for (int n = 18; n > 0; n -= 2)
    both = {1 - both.sine * square / (n * (n + 1)), 1 - both.cosine * square / (n * (n - 1))};
  both.sine *= turn.rest;
  if ((turn.quarters & 1) != 0) both = {both.cosine, -both.sine};
  if ((turn.quarters & 2) != 0) both = {-both.sine, -both.cosine};
  return {both.sine * __builtin_copysign(1.0, x), both.cosine};
}

}  // namespace twinproof::numeric::series
