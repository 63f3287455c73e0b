// Elementary functions that give the same bits on every machine. The C library's do not: glibc picks
// its exp and pow by CPU. These use only IEEE addition, multiplication and division, and are within
// 0.51 units in the last place for normal results, so exact cases such as log10(1000) are exact.
#pragma once

#include <cmath>
#include <numbers>

#include "numeric/integer.h"

namespace twinproof::numeric {

double exp(double x);
double log2(double x);
double log10(double x);

/// x^y for x ≥ 0; NaN for a negative x.
double pow(double x, double y);

// The rest are inline, since a GPU module links no library. They are within 4 units in the last place.

/// sin(πx) for a finite x; exactly zero at the integers.
inline double sin_pi(double x) {
  const double half_turns = std::round(x);
  const double angle = std::numbers::pi * (x - half_turns);
  double tail = 0;
  for (int n = 22; n >= 2; n -= 2) tail = (1 - tail) * (angle * angle) / (n * (n + 1));
  const double sine = angle - angle * tail;
  return std::fmod(half_turns, 2) == 0 ? sine : -sine;
}

/// log2 of a positive normal x, with the same bits for `double` and for gpu::Float64. It sums the series of
/// atanh((m − 1)/(m + 1)) for the mantissa m in [√½, √2).
template <class Float>
TP_HOST_DEVICE Float series_log2(Float x) {
  using std::frexp;
  constexpr Float kRootHalf{std::numbers::sqrt2 / 2};
  constexpr Float kScale{2 * std::numbers::log2e};
  constexpr Float kSeries[] = {Float{1. / 19}, Float{1. / 17}, Float{1. / 15}, Float{1. / 13}, Float{1. / 11},
                               Float{1. / 9},  Float{1. / 7},  Float{1. / 5},  Float{1. / 3}};
  int exponent = 0;
  Float mantissa = frexp(x, &exponent);
  if (mantissa < kRootHalf) {
    mantissa = mantissa + mantissa;
    --exponent;
  }
  const Float s = (mantissa - Float{1}) / (mantissa + Float{1});
  Float tail{0};
  for (const Float coefficient : kSeries) tail = (tail + coefficient) * (s * s);
  return static_cast<Float>(exponent) + kScale * (s + s * tail);
}

}  // namespace twinproof::numeric
