#pragma once

#include "kernels/dnn/steps/walk.h"
#include "numeric/series.h"

namespace twinproof::dnn {

/// These two give NaN if either operand is.
TP_HOST_DEVICE double lesser(double a, double b) { return a < b || numeric::series::is_nan(a) ? a : b; }
TP_HOST_DEVICE double greater(double a, double b) { return a > b || numeric::series::is_nan(a) ? a : b; }

namespace pointwise {

namespace series = numeric::series;

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
constexpr double kGeluCubic = 0.044715;
/// Twice √(2/π), since (1 + tanh u) / 2 is the sigmoid of 2u.
constexpr double kGeluScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
/// Above this, softplus is its argument.
constexpr double kSoftplusLinear = 20;

TP_HOST_DEVICE double sigmoid(double x) { return 1 / (1 + series::exp(-x)); }

TP_HOST_DEVICE double sigmoid_slope(double x) {
  const double small = series::exp(-series::absolute(x));
  return small / ((1 + small) * (1 + small));
}

TP_HOST_DEVICE double normal_below(double x) { return series::erfc(-x * kRootHalf) / 2; }
TP_HOST_DEVICE double gelu_argument(double x) { return kGeluScale * (x + kGeluCubic * x * x * x); }

TP_HOST_DEVICE double relu(const graph::Pointwise& p, double x) {
  if (x <= p.lower_clip)
    return p.lower_slope == 0 ? p.lower_clip : p.lower_clip + p.lower_slope * (x - p.lower_clip);
  return x >= p.upper_clip ? p.upper_clip : x;
}

/// In the backward modes, a is the gradient and b the forward input.
TP_HOST_DEVICE double result(const graph::Pointwise& p, double a, double b, double c) {
  using Mode = graph::Pointwise::Mode;
  // clang-format off
  switch (p.mode) {
    case Mode::kIdentity: return a;
    case Mode::kAbs: return series::absolute(a);
    case Mode::kNeg: return -a;
    case Mode::kCeil: return __builtin_ceil(a);
    case Mode::kFloor: return __builtin_floor(a);
    case Mode::kErf: return series::erf(a);
    case Mode::kExp: return series::exp(a);
    case Mode::kLog: return series::log(a);
    case Mode::kSqrt: return __builtin_sqrt(a);
    case Mode::kRsqrt: return 1 / __builtin_sqrt(a);
    case Mode::kReciprocal: return 1 / a;
    case Mode::kSin:
    case Mode::kTan: {
      const series::SineAndCosine both = series::sin_cos(a);
      return p.mode == Mode::kSin ? both.sine : both.sine / both.cosine;
    }

    case Mode::kAdd: return a + b;
    case Mode::kSub: return a - b;
    case Mode::kMul: return a * b;
    case Mode::kDiv: return a / b;
    case Mode::kMin: return lesser(a, b);
    case Mode::kMax: return greater(a, b);
    case Mode::kAddSquare: return a + b * b;

    case Mode::kLogicalNot: return static_cast<double>(a == 0);
    case Mode::kLogicalAnd: return static_cast<double>(a != 0 && b != 0);
    case Mode::kLogicalOr: return static_cast<double>(a != 0 || b != 0);
    case Mode::kCmpEq: return static_cast<double>(a == b);
    case Mode::kCmpNeq: return static_cast<double>(a != b);
    case Mode::kCmpGt: return static_cast<double>(a > b);
    case Mode::kCmpGe: return static_cast<double>(a >= b);
    case Mode::kCmpLt: return static_cast<double>(a < b);
    case Mode::kCmpLe: return static_cast<double>(a <= b);
    case Mode::kBinarySelect: return c != 0 ? a : b;

    case Mode::kReluFwd: return relu(p, a);
    case Mode::kSigmoidFwd: return sigmoid(a);
    case Mode::kTanhFwd: return series::tanh(a);
    case Mode::kGeluFwd: return a * normal_below(a);
    case Mode::kGeluApproxTanhFwd: return a * sigmoid(gelu_argument(a));
    case Mode::kSwishFwd: return a * sigmoid(p.factor * a);
    case Mode::kEluFwd: return a > 0 ? a : p.factor * series::expm1(a);
    case Mode::kSoftplusFwd:
      return p.factor * a > kSoftplusLinear ? a : series::log1p(series::exp(p.factor * a)) / p.factor;

    case Mode::kReluBwd: return b <= p.lower_clip ? a * p.lower_slope : b > p.upper_clip ? 0 : a;
    case Mode::kSigmoidBwd: return a * sigmoid_slope(b);
    case Mode::kTanhBwd: return a * (4 * sigmoid_slope(2 * b));
    case Mode::kGeluBwd:
      return a * (normal_below(b) + b * series::exp(-b * b / 2) * (kRootHalf * std::numbers::inv_sqrtpi));
    case Mode::kGeluApproxTanhBwd: {
      const double u = gelu_argument(b);
      return a * (sigmoid(u) + b * sigmoid_slope(u) * kGeluScale * (1 + 3 * kGeluCubic * b * b));
    }
    case Mode::kSwishBwd: return a * (sigmoid(p.factor * b) + p.factor * b * sigmoid_slope(p.factor * b));
    case Mode::kEluBwd: return b > 0 ? a : a * p.factor * series::exp(b);
    case Mode::kSoftplusBwd: return p.factor * b > kSoftplusLinear ? a : a * sigmoid(p.factor * b);
  }
  // clang-format on
  return series::kNan;
}

}  // namespace pointwise

/// A pointwise mode. An operand that the mode does not take repeats the first.
struct Map {
  Walk<4> walk;
  double* out;
  const double* a;
  const double* b;
  const double* c;
  graph::Pointwise operation;

  TP_HOST_DEVICE void operator()(const Offsets<4>& at) const {
    out[at[0]] = pointwise::result(operation, a[at[1]], b[at[2]], c[at[3]]);
  }
};

}  // namespace twinproof::dnn
