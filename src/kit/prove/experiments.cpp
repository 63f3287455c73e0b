#include "kit/prove/experiments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace twinproof::proof {
namespace {

using compare::Pattern;
using Kind = Change::Kind;
using Objected = compare::Objection::Kind;

/// Every experiment looks at the one result that was rejected.
class Laboratory {
 public:
  Laboratory(Setting& setting, const Oracle& oracle, const Results& twin, const Finding& finding)
      : setting_(setting),
        workshop_(setting.workshop),
        oracle_(oracle),
        finding_(finding),
        k_(finding.result),
        rejected_(workshop_.copies(Results{twin[k_]})[0].array),
        count_(count_of(rejected_)) {}

  /// The twin gives the same bits for inputs that have lost their last digits, and others if they move as
  /// far.
  std::optional<Pattern> narrow_inputs() const {
    if (oracle_.envelope(k_).model().is_coarse)
      return std::nullopt;  // Subnormal values would pass for short ones.
    for (const int bits : {7, 10}) {
      if (finding_.objection->kind == Objected::kLost || finding_.relative_error > std::ldexp(16.0, -bits))
        continue;
      const auto moved_by = [&](Change change) {
        const Array result = twin_on(workshop_.changed(oracle_.values(), [&](size_t i) {
          const TensorView& view = oracle_.values()[i].view;
          const bool is_operand = view.shape.size() > 1 || i == workshop_.free_arguments().front();
          return is_operand && numeric::info_of(view.type).fraction_bits() > bits ? change : Change{};
        }));
        return workshop_.differing(rejected_.view, result.view);
      };
      const int64_t control = moved_by({.kind = Kind::kJitter, .amount = std::ldexp(1.0, -bits), .seed = 1});
      for (const double rounding : {0.5, 0.0}) {
        if (2 * control < count_ || control < 32 ||
            4 * moved_by({.kind = Kind::kShorten, .amount = rounding, .bits = bits}) > control)
          continue;
        const bool may_be_tf32 = bits == 10 && setting_.arithmetic.working == ElementType::kFp32;
        return Pattern{
            "narrow-inputs",
            fmt::format("{} inputs: the twin's result stays the same when they are {} to {} bits of "
                        "fraction; if that is meant, give precision=\"{}\"",
                        may_be_tf32 ? "TF32 or fp16"
                        : bits == 7 ? "bf16"
                                    : "fp16",
                        rounding > 0 ? "rounded" : "cut", bits,
                        may_be_tf32 ? "tf32"
                        : bits == 7 ? "bf16"
                                    : "fp16")};
      }
    }
    return std::nullopt;
  }

  /// The truth follows the values at one end of an axis, and the twin follows only those in the middle.
  std::optional<Pattern> dropped_terms() const {
    const Values given = workshop_.given();
    const std::array before = {truth_on(given), twin_on(given)};
    const std::vector<size_t>& free = workshop_.free_arguments();
    for (const size_t i : std::span(free).first(std::min<size_t>(free.size(), 4))) {
      const Shape& shape = given[i].view.shape;
      for (size_t axis = shape.size(); axis-- > 0;) {
        const int64_t extent = shape[axis];
        const auto is_ignored = [&](int64_t index) { return ignores(before, i, axis, index); };
        for (const bool is_last : {true, false}) {
          const auto nth = [&](int64_t n) { return is_last ? extent - n : n - 1; };
          if (extent < 4 || !is_ignored(nth(1)) || is_ignored(nth(extent / 2 + 1))) continue;
          int64_t known = 1;
          for (int64_t beyond = extent / 2 + 1; beyond - known > 1;) {
            const int64_t middle = (known + beyond) / 2;
            (is_ignored(nth(middle)) ? known : beyond) = middle;
          }
          return Pattern{
              "dropped-terms",
              fmt::format("dropped terms: the twin does not follow the {} {} of the {} indices along axis {} "
                          "of {}, and the truth does",
                          is_last ? "last" : "first", known, extent, axis, workshop_.arguments()[i].name)};
        }
      }
    }
    return std::nullopt;
  }

  /// The error is noise of a 16-bit type's size, and shrinks when all but a few terms are zero.
  std::optional<Pattern> narrow_sums() const {
    const auto terms = static_cast<double>(setting_.arithmetic.terms);
    const double error = finding_.relative_error;
    const bool is_spread = !oracle_.envelope(k_).model().is_coarse &&
                           finding_.objection->kind == Objected::kEverywhere &&
                           oracle_.envelope(k_).truth().type == ElementType::kFp64;
    if (!is_spread || terms < 16 || error < 0x1p-12 || error > std::sqrt(terms) / 128 || !is_noise())
      return std::nullopt;
    size_t thinned = workshop_.free_arguments().front();
    for (const size_t i : workshop_.free_arguments())
      thinned = oracle_.values()[i].view.shape.size() > 1 ? i : thinned;
    const Values sparse = workshop_.changed(oracle_.values(), [&](size_t i) {
      return i == thinned ? Change{.kind = Kind::kThin, .share = 2 / terms, .seed = 1} : Change{};
    });
    const Results results = workshop_.call({}, workshop_.copies(sparse));
    const Oracle short_sums(setting_, sparse, {}, "short sums");
    const double less = short_sums.relative_error(results, k_);
    if (2 * less > error || less > 0x1p-7 || short_sums.weigh(results, k_).is_blind()) return std::nullopt;
    return Pattern{
        "narrow-sums",
        fmt::format("a 16-bit accumulator: the error is rounding noise that grows with the sum's length, "
                    "from {:.2g} of a typical value with two terms to {:.2g} with all",
                    less, error)};
  }

  /// The truth does not depend on the size of the first argument until that is small, and only then does the
  /// twin go wrong.
  std::optional<Pattern> epsilon() const {
    const size_t first = workshop_.free_arguments().front();
    const auto at_size = [&](double size) {
      const double factor = size == 0 ? 0 : std::exp2(std::round(std::log2(size / workshop_.scale(first))));
      return workshop_.changed(
          workshop_.given(), [&](size_t i) { return i == first ? Change{Kind::kAffine, factor} : Change{}; });
    };
    const auto is_right = [&](const Values& values, bool is_coarse) {
      const Results results = workshop_.call({}, workshop_.copies(values));
      Oracle oracle(setting_, values, {.is_coarse = is_coarse}, "epsilon");
      oracle.refine(4);
      return !oracle.weigh(results, k_).objection();
    };
    const Values large = at_size(32);
    const double typical = setting_.typical[k_];
    if (workshop_.differing(truth_on(at_size(8)).view, truth_on(large).view, 1e-4 * typical, 1e-4) > 0 ||
        !is_right(large, false))
      return std::nullopt;
    for (const double size : {0x1p-10, 0x1p-22, 0.0}) {
      const Values small = at_size(size);
      if (is_right(small, true)) continue;
      const Array result = twin_on(small);
      const bool has_nans = compare::profile_of(workshop_.at(result.view), result.view).has_nans;
      const auto is_alike = [&](const Array& one, const Array& other) {
        return 8 * workshop_.differing(one.view, other.view, 0.02 * typical, 0.02) < count_;
      };
      if (size == 0 && !has_nans) break;
      const bool is_missing = has_nans || is_alike(twin_on(large), result);
      return Pattern{"epsilon", fmt::format("{}: the twin is right when {} is large, and wrong when it is {}",
                                            is_missing ? "a missing epsilon"
                                                       : "an epsilon of another size, or in another place",
                                            workshop_.arguments()[first].name, size == 0 ? "zero" : "small")};
    }
    return std::nullopt;
  }

 private:
  Array result_of(const Results& results) const {
    if (results.size() <= k_ || results[k_].array.view.shape != rejected_.view.shape)
      throw CallFailed("its results changed shape", false);
    return workshop_.copies(Results{results[k_]})[0].array;
  }
  Array twin_on(const Values& values) const {
    return result_of(workshop_.call({}, workshop_.copies(values)));
  }
  Array truth_on(const Values& values) const {
    return result_of(setting_.tiles.call({Call::Callee::kTruth}, values));
  }

  /// `before` has the truth and the twin's result for the given arguments.
  bool ignores(const std::array<Array, 2>& before, size_t argument, size_t axis, int64_t index) const {
    const Shape& shape = workshop_.arguments()[argument].array.view.shape;
    const Change spike{.kind = Kind::kSlice,
                       .amount = 16 * workshop_.scale(argument),
                       .slice = {passes::packed_strides(shape)[axis], shape[axis], index, 1},
                       .seed = 1};
    const Values values =
        workshop_.changed(workshop_.given(), [&](size_t i) { return i == argument ? spike : Change{}; });
    const double step = 4 * std::max(numeric::info_of(rejected_.view.type).epsilon(), 0x1p-14);
    const auto moved = [&](const Array& from, const Array& to) {
      return workshop_.differing(from.view, to.view, step * setting_.typical[k_], step);
    };
    return 8 * moved(before[1], twin_on(values)) < moved(before[0], truth_on(values));
  }

  /// Whether the errors for two nearby inputs are unrelated. Those of a wrong formula would be alike.
  bool is_noise() const {
    const Values nearby = workshop_.changed(oracle_.values(), [](size_t i) {
      return Change{.kind = Kind::kJitter, .amount = 0x1p-5, .seed = i << 40};
    });
    const auto values_of = [&](const TensorView& view) {
      const std::vector<std::byte> bytes = workshop_.at(view).fetch(view);
      const passes::Operand operand(TensorView(bytes.data(), view.type, view.shape));
      std::vector<double> values(std::min<int64_t>(count_, 1 << 16));
      for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = operand.at(i);
      return values;
    };
    const std::array sides = {values_of(oracle_.envelope(k_).truth()), values_of(rejected_.view),
                              values_of(truth_on(nearby).view), values_of(twin_on(nearby).view)};
    std::array<double, 3> sums{};
    for (size_t i = 0; i < sides[0].size(); ++i) {
      const double here = sides[1][i] - sides[0][i];
      const double there = sides[3][i] - sides[2][i];
      sums = {sums[0] + here * here, sums[1] + there * there, sums[2] + here * there};
    }
    return std::abs(sums[2]) < 0.6 * std::sqrt(sums[0] * sums[1]);
  }

  Setting& setting_;
  const Workshop& workshop_;
  const Oracle& oracle_;
  const Finding& finding_;
  size_t k_;
  Array rejected_;
  int64_t count_;
};

/// The given values passed, and a power of two changes no rounding, so only their range can spoil larger
/// ones.
void name_overflow(const Conditions& conditions, Finding& finding) {
  std::vector<Pattern>& patterns = finding.difference.patterns;
  const bool is_lost = finding.objection->kind == Objected::kLost;
  const bool are_zeros = std::ranges::any_of(patterns, [](const Pattern& p) {
    return p.kind == "never-written" && (p.text.ends_with("holds 0") || p.text.ends_with("holds -0"));
  });
  if (is_lost || are_zeros)
    std::erase_if(patterns, [](const Pattern& p) { return p.kind == "never-written"; });
  if (!conditions.is_scaling || conditions.magnification <= 1 ||
      (!is_lost && (!are_zeros || finding.relative_error < 0.01)))
    return;
  std::erase_if(patterns, [](const Pattern& p) { return p.kind == "overflow"; });
  patterns.push_back(
      {"overflow",
       fmt::format(
           "an overflow or underflow on the way: the twin is right on the given values, and gives {} on "
           "these larger ones, where the reference stays in range",
           is_lost ? "NaN or infinity" : "zeros")});
}

}  // namespace

void add_causes(Setting& setting, const Oracle& oracle, const Conditions& conditions, const Results& twin,
                Finding& finding) {
  if (!finding.objection || setting.workshop.free_arguments().empty()) return;
  if (conditions.is_coarse) name_overflow(conditions, finding);
  std::vector<Pattern>& patterns = finding.difference.patterns;
  const auto is_enough = [](const Pattern& p) {
    return p.kind == "truncation" || p.kind == "overflow" || p.kind == "narrow-result" ||
           p.kind == "layout" || p.kind == "shift";
  };
  if (std::ranges::any_of(patterns, is_enough) || !is_float(twin[finding.result].array.view.type)) return;
  const Laboratory laboratory(setting, oracle, twin, finding);
  for (const auto experiment : {&Laboratory::narrow_inputs, &Laboratory::epsilon, &Laboratory::dropped_terms,
                                &Laboratory::narrow_sums}) {
    try {
      if (const auto cause = (laboratory.*experiment)()) return patterns.push_back(*cause);
    } catch (const DeviceFault&) {
      return;
    } catch (const CallFailed&) {
      continue;  // An experiment that cannot run shows nothing.
    }
  }
}

}  // namespace twinproof::proof
