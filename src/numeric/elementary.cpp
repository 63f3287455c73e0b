#include "numeric/elementary.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

namespace twinproof::numeric {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The unevaluated sum hi + lo: about 106 bits (Dekker, 1971).
struct Wide {
  double hi = 0;
  double lo = 0;
};

constexpr Wide exact_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// Two halves of 26 bits, whose products are exact.
constexpr Wide split(double x) {
  const double scaled = x * (0x1p27 + 1);
  const double hi = scaled - (scaled - x);
  return {hi, x - hi};
}

constexpr Wide exact_product(double a, double b) {
  const Wide x = split(a);
  const Wide y = split(b);
  const double product = a * b;
  return {product, (((x.hi * y.hi - product) + x.hi * y.lo) + x.lo * y.hi) + x.lo * y.lo};
}

constexpr Wide operator+(Wide a, Wide b) {
  const Wide sum = exact_sum(a.hi, b.hi);
  return exact_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

constexpr Wide operator*(Wide a, Wide b) {
  const Wide product = exact_product(a.hi, b.hi);
  return exact_sum(product.hi, product.lo + (a.hi * b.lo + a.lo * b.hi));
}

constexpr Wide operator/(Wide a, Wide b) {
  const double quotient = a.hi / b.hi;
  return exact_sum(quotient, (a + b * Wide{-quotient}).hi / b.hi);
}

constexpr Wide kLn2{std::numbers::ln2, 0x1.abc9e3b39803fp-56};
constexpr Wide kLn10{std::numbers::ln10, -0x1.f48ad494ea3e9p-53};

constexpr int kStepBits = 7;
constexpr int kSteps = 1 << kStepBits;

/// 2^(j / kSteps), by the exponential series.
constexpr std::array<Wide, kSteps> kPowersOfTwo = [] {
  std::array<Wide, kSteps> powers;
  for (int j = 0; j < kSteps; ++j) {
    const Wide x = kLn2 * Wide{static_cast<double>(j) / kSteps};
    Wide term{1};
    powers[j] = term;
    for (int n = 1; n < 28; ++n) {
      term = term * x / Wide{static_cast<double>(n)};
      powers[j] = powers[j] + term;
    }
  }
  return powers;
}();

double exp_of(Wide x) {
  if (std::isnan(x.hi)) return kNan;
  if (x.hi > 710) return kInfinity;
  if (x.hi < -746) return 0;
  // x = steps · ln 2 / kSteps + r. The step's head has 26 bits, so its product with `steps` is exact.
  constexpr double kHead = split(kLn2.hi).hi / kSteps;
  constexpr double kTail = (split(kLn2.hi).lo + kLn2.lo) / kSteps;
  const int steps = static_cast<int>(x.hi * (kSteps / kLn2.hi) + (x.hi < 0 ? -0.5 : 0.5));
  const double r = (x.hi - steps * kHead) + (x.lo - steps * kTail);
  const double expm1 = r + r * r * (1. / 2 + r * (1. / 6 + r * (1. / 24 + r * (1. / 120 + r * (1. / 720)))));
  const Wide power = kPowersOfTwo[steps & (kSteps - 1)];
  return std::ldexp(power.hi + (power.lo + power.hi * expm1), steps >> kStepBits);
}

/// ln x for a finite x > 0, as 2·atanh((m − 1)/(m + 1)) of its mantissa m in [√½, √2).
Wide ln(double x) {
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < 0x1.6a09e667f3bcdp-1) {
    mantissa *= 2;
    --exponent;
  }
  const Wide s = Wide{mantissa - 1} / exact_sum(mantissa, 1);
  const Wide square = s * s;
  double tail = 0;
  for (int n = 27; n >= 7; n -= 2) tail = (tail + 2.0 / n) * square.hi;
  constexpr Wide kTwoThirds = Wide{2} / Wide{3};
  constexpr Wide kTwoFifths = Wide{2} / Wide{5};
  const Wide series = Wide{2} + square * (kTwoThirds + square * (kTwoFifths + Wide{tail}));
  return kLn2 * Wide{static_cast<double>(exponent)} + s * series;
}

std::optional<double> log_special_case(double x) {
  if (x == 0) return -kInfinity;
  if (x == kInfinity) return kInfinity;
  if (x > 0) return std::nullopt;
  return kNan;
}

double log_in_base(double x, Wide ln_base) {
  if (const auto special = log_special_case(x)) return *special;
  return (ln(x) / ln_base).hi;
}

}  // namespace

double exp(double x) { return exp_of({x}); }
double log2(double x) { return log_in_base(x, kLn2); }
double log10(double x) { return log_in_base(x, kLn10); }

double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  if (const auto special = log_special_case(x)) return exp(*special * y);
  const Wide logarithm = ln(x);
  // Far outside exp's range the wide product would overflow on its way to the same answer.
  if (!(std::abs(logarithm.hi * y) < 1000)) return exp(logarithm.hi * y);
  return exp_of(logarithm * Wide{y});
}

}  // namespace twinproof::numeric
