// The passes that work out, for each element, what rounding explains, and weigh a twin's errors against it.
// docs/rounding.md gives the model, and kit/compare/rounding/ draws the conclusions.
#pragma once

#include "passes/totals.h"

namespace twinproof::passes {

/// The inputs of a pair of shifted runs move by this many times the grain, so that a discontinuity which a
/// twin could cross is crossed.
constexpr double kShiftInGrains = 4;

/// Rounding a constant, or many nearly equal values, moves results one way by about so many steps. A
/// truncating store moves them twice as far.
constexpr double kMostDrift = 0.25;

/// What has been learnt about the elements of one result. Each array is packed, and may be null.
struct Evidence {
  Operand truth;
  /// Sums, over their runs, of the squared errors of the reference and of other right implementations. The
  /// first is infinite where the reference overflowed, or disagrees about a value that is not finite.
  double* own = nullptr;
  double* other = nullptr;
  /// Sums of the squared changes of the truth when the inputs move by a grain, and by a step of their type.
  double* shift = nullptr;
  double* wobble = nullptr;
  /// The largest jump of the truth under a shift.
  double* leeway = nullptr;
  /// These turn the sums into means.
  double per_own = 0;
  double per_other = 0;
  double per_shift = 0;
  double per_wobble = 0;
};

/// Returns |a − e| for element i, which is at least 1 for integers that differ beyond a double's digits.
TP_HOST_DEVICE double distance_between(const Operand& expected, const Operand& actual, int64_t i) {
  const double distance = size_of(actual.at(i) - expected.at(i));
  const bool is_hidden = distance == 0 && expected.type() == actual.type() &&
                         expected.type() >= ElementType::kInt8 && expected.type() != ElementType::kBool &&
                         expected.bits(i) != actual.bits(i);
  return is_hidden ? 1 : distance;
}

/// Adds the squared differences between a result and its truth to `squares`.
struct AddErrors : Sweep {
  Operand truth;
  Operand result;
  double* squares = nullptr;
  /// Whether a result that is not finite, or not the truth's infinity, leaves the element unjudged.
  bool can_void = false;
  bool is_same_truth = false;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& /*sink*/) const {
    const double t = truth.at(i);
    const double r = result.at(i);
    if (is_finite(t) && is_finite(r)) {
      const double error = distance_between(truth, result, i);
      squares[i] += error * error;
    } else if (can_void && (is_finite(t) || (is_same_truth && r != t && !(is_nan(r) && is_nan(t))))) {
      squares[i] = infinity();
    }
  }
};

/// Takes the truths of inputs that were moved one way and the opposite way. A smooth result moves by equal
/// and opposite amounts; any other response is a jump.
struct AddShifts : Sweep {
  Evidence evidence;
  Operand up;
  Operand down;
  bool are_integers = false;
  /// Whether zeros were lifted in both runs. What that does alike to both is no effect of rounding.
  bool lifts_zeros = false;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& /*sink*/) const {
    const double t = evidence.truth.at(i);
    const double rise = up.at(i) - t;
    const double fall = down.at(i) - t;
    const double swing = size_of(rise - fall);
    const double farther = larger(size_of(rise), size_of(fall));
    if (!is_finite(swing) || farther == 0 || (lifts_zeros && 4 * swing < farther)) return;
    if (are_integers || 2 * size_of(rise + fall) > swing || 4 * swing > size_of(t)) {
      // Tied indices may take any of many values, of which a few runs show only some.
      evidence.leeway[i] = larger(evidence.leeway[i], are_integers ? 2 * farther - 1 : 1.01 * farther);
    } else {
      const double slope = swing / (2 * kShiftInGrains);
      evidence.shift[i] += slope * slope;
    }
  }
};

/// The numbers of the model that do not come from runs.
struct Allowance {
  /// The values of the result's type.
  Grid grid;
  /// The relative error of the arithmetic inside a right kernel, over its longest sum.
  double grain = 0;
  /// The relative error of one rounding to the arguments' type.
  double working = 0;
  /// Further errors: a share of each value, and an amount.
  double relative = 0;
  double absolute = 0;
  /// The mean error may be so many steps of the result's type.
  double drift = 0;
  /// Whether a twin's number is judged where the reference has none.
  bool judges_voids = true;
};

/// What rounding explains in one element, as standard deviations.
struct Explained {
  bool is_judged;
  bool is_void;  // The reference is not finite, or disagrees about a truth that is not.
  double inner;  // This is the part from the arithmetic inside the kernel.
  double shift;
  double sigma;

  TP_HOST_DEVICE Explained(const Evidence& known, const Allowance& allowance, int64_t i, double t) {
    is_void = !is_finite(known.own[i]);
    const double own = is_void ? 0 : known.own[i] * known.per_own;
    const double step = allowance.grid.step_at(t);
    is_judged = (!is_void || allowance.judges_voids) && size_of(t) <= allowance.grid.largest;
    shift = known.shift == nullptr ? 0 : root_of(known.shift[i] * known.per_shift);
    inner = step == 0 ? 0 : shift + (allowance.grain + allowance.relative) * size_of(t) + allowance.absolute;
    const double seen = larger(own, known.other == nullptr ? 0 : known.other[i] * known.per_other);
    sigma = larger(root_of(larger(seen, step * step / 12) + inner * inner), inner);
    is_judged = is_judged && is_finite(sigma);
  }
};

/// For each index of each axis, the sum of the variances of the elements there, in units of the floor's
/// square. An element whose terms happen to cancel in the reference may still err as its kin do in a twin.
struct Margins {
  static constexpr int kAxes = 4;

  uint64_t* sums = nullptr;
  /// From the last axis on. Further leading axes are taken as one, and `sums` has the axes in this order.
  std::array<int64_t, kAxes> extents = {1, 1, 1, 1};

  template <class Visit>
  TP_HOST_DEVICE void visit_each(int64_t i, Visit visit) const {
    uint64_t* first = sums;
    TP_ROLLED
    for (const int64_t extent : extents) {
      visit(first + i % extent, extent);
      first += extent;
      i /= extent;
    }
  }
};

/// Counts the elements' variances in the histogram, from which the floor comes.
struct Spread : Sweep {
  enum Sum : uint8_t { kOutOfRange, kVoid, kInexact, kJumps, kSums };
  static constexpr int kPeaks = 1;  // It is the largest jump.
  static constexpr bool kCounts = true;

  Evidence evidence;
  Allowance allowance;
  /// If these are set, they get the variances that stand out from `floor`.
  Margins margins = {};
  double floor = 0;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    const double t = evidence.truth.at(i);
    if (!is_finite(t)) return;
    const Explained explained(evidence, allowance, i, t);
    if (size_of(t) > allowance.grid.largest) return sink.add(kOutOfRange, 1);
    if (explained.is_void || !explained.is_judged) return sink.add(kVoid, 1);
    if (evidence.leeway != nullptr && evidence.leeway[i] > 0) {
      sink.raise(0, evidence.leeway[i]);
      return sink.add(kJumps, 1);
    }
    sink.add(kInexact, evidence.own[i] > 0 ? 1 : 0);
    // What stands far above all else is a mask, and has no kin.
    if (const double size = explained.sigma / floor; margins.sums != nullptr && size > 2 && size < 256)
      margins.visit_each(i, [&](uint64_t* sum, int64_t /*extent*/) {
        sink.scatter(sum, static_cast<uint64_t>(size * size));
      });
    // Values that have vanished say nothing of the others' errors.
    if (larger(larger(t * t, evidence.own[i]), evidence.other == nullptr ? 0 : evidence.other[i]) > 0x1p-200)
      sink.count(larger(explained.sigma * explained.sigma, DBL_MIN));
  }
};

/// Weighs each error of a twin. Its *score* is its size over the element's sigma, or over the floor if that
/// is larger. Sums of scores are in units of kUnit.
struct Weigh : Sweep {
  enum Sum : uint8_t {
    kJudged,
    kLost,         // The twin is not finite where the truth is, or lacks the truth's NaN or infinity.
    kSquares,      // This has the squared scores, each cut off at kMostScore.
    kWideSquares,  // This has them cut off much later, for the report, and in units of 1.
    kZeroSquares,  // This is what kSquares would be for a twin of zeros, as kZeroPeak is for kPeak.
    kFaint,        // These errors are under the floor's limit, but far beyond the element's own sigma.
    kOutward,      // These four are signed scores: away from zero and upward, from the truth and from its
    kUpward,       // nearest value in the result's type.
    kOutwardOfNearest,
    kUpwardOfNearest,
    kOffNearest,   // This has the sizes of the scores from the nearest value.
    kBiasAllowed,  // This is what the allowance explains of a bias, and the next what a rounded constant
                   // would.
    kBiasOfConstant,
    kStrays,
    kSums
  };
  enum Peak : uint8_t { kPeak, kZeroPeak, kPeaks };
  static constexpr double kUnit = 0x1p-16;
  static constexpr double kMostScore = 12;
  static constexpr double kLeastInSlice = 2.5;

  Evidence evidence;
  Allowance allowance;
  Operand twin;
  numeric::Codec stored{ElementType::kFp64};
  double floor = 0;
  Margins margins = {};
  bool wants_infinities = false;
  bool wants_nans = false;
  /// Whether the twin may overflow anywhere, since the reference does somewhere.
  bool excuses_overflow = false;
  /// Whether integers may follow a rounding to the arguments' type, as the reference's do.
  bool integers_wobble = false;
  /// Large scores of errors up to this are only counted, as strays: a tie of many values has
  /// more outcomes than the runs have met.
  double stray_limit = 0;

  /// If these are set, the squares of scores above kLeastInSlice are added by row and by column.
  uint64_t* row_squares = nullptr;
  uint64_t* column_squares = nullptr;
  int64_t columns = 1;
  /// If this is set, it gets the error at which each element has the score `limit`.
  double* limits = nullptr;
  double limit = 0;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    const double t = evidence.truth.at(i);
    const double a = twin.at(i);
    if (limits != nullptr) limits[i] = infinity();
    const Explained explained(evidence, allowance, i, is_finite(t) ? t : 0);
    if (!explained.is_judged || (explained.is_void && !is_finite(t))) return;
    if (!is_finite(t) || !is_finite(a)) {
      const bool is_lost = is_nan(t)       ? wants_nans && !is_nan(a)
                           : !is_finite(t) ? wants_infinities && a != t
                                           : !may_overflow(t, explained);
      if (is_lost && limits != nullptr) limits[i] = 0;
      return sink.add(kLost, is_lost ? 1 : 0);
    }
    const bool is_integer = allowance.grid.epsilon == 0;
    const double wobble = evidence.wobble == nullptr ? 0 : root_of(evidence.wobble[i] * evidence.per_wobble);
    const double leeway = larger(evidence.leeway == nullptr ? 0 : evidence.leeway[i],
                                 integers_wobble && wobble > 0 ? larger(1, 4 * wobble) : 0);
    const double excess = larger(distance_between(evidence.truth, twin, i) - leeway, 0);
    const double sigma = larger(larger(explained.sigma, floor), is_integer ? 0x1p-20 : DBL_MIN);
    // A twin that rounds a value on the way errs like one that rounds an input, also where terms cancel.
    const double backward =
        is_integer ? 0 : larger(explained.shift * allowance.working / allowance.grain, wobble / 4);
    double wide = larger(sigma, backward / 2);
    if (margins.sums != nullptr && excess > wide) {
      margins.visit_each(i, [&](const uint64_t* sum, int64_t extent) {
        wide = larger(wide, 1.5 * floor *
                                root_of(static_cast<double>(*sum) * static_cast<double>(extent) /
                                        static_cast<double>(range.count)));
      });
    }
    const double score = excess / sigma;
    if (score > kMostScore && excess <= stray_limit) return sink.add(kStrays, 1);
    sink.add(kJudged, 1);
    sink.add(kSquares, squared(score, kMostScore, kUnit));
    sink.add(kWideSquares, squared(score, 4096, 1));
    sink.raise(kPeak, excess / wide);
    sink.add(kZeroSquares, squared(larger(size_of(t) - leeway, 0) / sigma, kMostScore, kUnit));
    sink.raise(kZeroPeak, larger(size_of(t) - leeway, 0) / wide);
    // Where the truth is flat, as a ReLU is, only the floor tells how far a right twin may err.
    const bool is_known = explained.shift > 0 || (evidence.shift != nullptr && t != 0 &&
                                                  evidence.truth.type() != ElementType::kFp64);
    if (is_known && excess > 10 * larger(larger(explained.sigma, backward), floor / 8)) sink.add(kFaint, 1);
    if (limits != nullptr) limits[i] = leeway + limit * sigma;
    if (row_squares != nullptr && excess > kLeastInSlice * wide) {
      const auto square = static_cast<uint64_t>(squared(excess / wide, 4096, 1));
      sink.scatter(row_squares + i / columns, square);
      sink.scatter(column_squares + i % columns, square);
    }
    if (leeway == 0) add_bias(t, a, sigma, explained.inner, sink);
  }

 private:
  /// A truth that is the type's largest value has been saturated, and the twin must saturate too.
  TP_HOST_DEVICE bool may_overflow(double t, const Explained& explained) const {
    const double largest = allowance.grid.largest;
    if (explained.is_void) return true;
    return size_of(t) != largest && (excuses_overflow || size_of(t) + 4 * explained.sigma >= largest);
  }

  TP_HOST_DEVICE static int64_t squared(double score, double most, double unit) {
    const double cut = smaller(score, most);
    return static_cast<int64_t>(__builtin_rint(cut * cut / unit));
  }

  TP_HOST_DEVICE static int64_t signed_score(double score) {
    return static_cast<int64_t>(__builtin_rint(larger(-4, smaller(score, 4)) / kUnit));
  }

  template <class Sink>
  TP_HOST_DEVICE void add_bias(double t, double a, double sigma, double inner, Sink& sink) const {
    const int64_t off_truth = signed_score((a - t) / sigma);
    const int64_t off_nearest = signed_score((a - stored.decode(stored.encode(t))) / sigma);
    const int64_t sign = t > 0 ? 1 : t < 0 ? -1 : 0;
    sink.add(kOutward, off_truth * sign);
    sink.add(kUpward, off_truth);
    sink.add(kOutwardOfNearest, off_nearest * sign);
    sink.add(kUpwardOfNearest, off_nearest);
    sink.add(kOffNearest, numeric::magnitude(off_nearest));
    const double step = allowance.grid.step_at(t);
    // A subnormal result hides the noise by which a twin that computes in 16 bits is known.
    const double drift =
        size_of(t) < allowance.grid.least_normal ? larger(allowance.drift, kMostDrift) : allowance.drift;
    sink.add(kBiasAllowed, signed_score((inner + drift * step) / sigma));
    sink.add(kBiasOfConstant, signed_score(kMostDrift * step / sigma));
  }
};

}  // namespace twinproof::passes
