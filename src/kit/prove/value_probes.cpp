#include "kit/prove/value_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace twinproof::proof {
namespace {

using Kind = Change::Kind;

/// A probe under which a right twin may err by more than this share would show nothing.
constexpr double kMostMagnifiedError = 0.06;

double power_of_two_near(double x) { return std::exp2(std::round(std::log2(x))); }

class ProbeList {
 public:
  explicit ProbeList(const Setting& setting)
      : setting_(setting), workshop_(setting.workshop), free_(workshop_.free_arguments()) {
    for (const size_t i : free_) {
      const Argument& argument = workshop_.arguments()[i];
      if (!argument.is_output || free_.size() == 1 || leading_.empty()) leading_.push_back(i);
    }
    // A buffer for the result often comes first, and has no values to speak of.
    if (leading_.size() > 1 && workshop_.arguments()[leading_[0]].is_output &&
        profile(leading_[0]).typical == 0)
      leading_.erase(leading_.begin());
  }

  std::vector<ValueProbe> all() && {
    if (free_.empty()) return {};
    for (const int exponent : {-8, -16, -24, 3, 7, 14}) scaled(exponent);
    offsets();
    far_below_zero();
    zeros();
    add("ties", "the values rounded to a few levels", {.has_equal_terms = true},
        [](const Workshop& workshop, size_t i) {
          return Change{Kind::kTies, power_of_two_near(workshop.scale(i)) / 2};
        });
    outliers();
    return std::move(probes_);
  }

 private:
  const Profile& profile(size_t i) const { return workshop_.profile(i); }
  const Shape& shape_of(size_t i) const { return workshop_.arguments()[i].array.view.shape; }
  const std::string& name_of(size_t i) const { return workshop_.arguments()[i].name; }

  /// A twin that is meant to compute in a type of less range has only that range.
  passes::Grid grid_of(size_t i) const {
    const passes::Grid own = passes::Grid::of(workshop_.arguments()[i].array.view.type);
    const passes::Grid inner =
        passes::Grid::of(compare::find_element_type(setting_.options.precision).value_or(ElementType::kFp64));
    return {std::max(own.epsilon, inner.epsilon), std::max(own.least_normal, inner.least_normal),
            std::min(own.largest, inner.largest)};
  }

  bool has_narrower_range() const {
    const auto inner = compare::find_element_type(setting_.options.precision);
    return inner &&
           passes::Grid::of(*inner).largest < passes::Grid::of(setting_.arithmetic.working).largest / 2;
  }

  template <class Changer>
  void add(const char* name, std::string what, Conditions conditions, const Changer& changer) {
    conditions.is_coarse = true;
    if (magnified_error(setting_, conditions) > kMostMagnifiedError) return;
    if (has_narrower_range() && (conditions.magnification > 16 || conditions.magnification < 1)) return;
    const Changes changes = [&workshop = workshop_, changer, what](size_t i) {
      if (std::ranges::count(workshop.free_arguments(), i) == 0) return Change{};
      Change change = changer(workshop, i);
      change.seed = workshop.seed_for(what, i);
      return change;
    };
    probes_.push_back({name, std::move(what), changes, conditions});
  }

  void scaled(int exponent) {
    std::vector<double> factors(workshop_.arguments().size(), 1);
    double farthest = 1;
    for (const size_t i : free_) {
      const passes::Grid grid = grid_of(i);
      // Values stay in range, and keep a few digits even if they become subnormal.
      const double most = power_of_two_near(grid.largest / (16 * workshop_.scale(i)));
      const double least = power_of_two_near(64 * grid.step_at(0) / workshop_.scale(i) + DBL_MIN);
      factors[i] = std::clamp(std::exp2(exponent), std::min(least, 1.0), std::max(most, 1.0));
      if (std::abs(std::log2(factors[i])) > std::abs(std::log2(farthest))) farthest = factors[i];
    }
    if (2 * std::abs(std::log2(farthest)) <= std::abs(exponent)) return;
    add(exponent < 0 ? "small values" : "large values",
        farthest < 1 ? fmt::format("the arguments divided by {:.0f}", 1 / farthest)
                     : fmt::format("the arguments multiplied by {:.0f}", farthest),
        {.magnification = farthest,
         .magnified = free_.size(),
         .has_equal_terms = exponent < 0,
         .is_scaling = true},
        [factors](const Workshop& /*workshop*/, size_t i) { return Change{Kind::kAffine, factors[i]}; });
  }

  /// `offsets` are for the first arguments, in their typical sizes.
  void offset(const std::vector<double>& offsets) {
    std::vector<double> amounts(workshop_.arguments().size());
    std::vector<std::string> words;
    for (size_t k = 0; k < offsets.size(); ++k) {
      const size_t i = leading_[k];
      if (offsets[k] == 0) continue;
      amounts[i] = offsets[k] * power_of_two_near(workshop_.scale(i));
      if (std::abs(amounts[i]) > grid_of(i).largest / 2 || std::abs(offsets[k]) * grid_of(i).epsilon > 1)
        return;
      words.push_back(fmt::format("{:g} {} {}", std::abs(amounts[i]),
                                  amounts[i] < 0 ? "taken from" : "added to", name_of(i)));
    }
    const double size = std::abs(offsets.back());
    add("offsets", fmt::to_string(fmt::join(words, " and ")),
        {.magnification = size,
         .magnified = words.size(),
         .has_equal_terms = size > 1 && grid_of(leading_[0]).epsilon * size > 0x1p-6},
        [amounts](const Workshop& /*workshop*/, size_t i) {
          return amounts[i] == 0 ? Change{} : Change{Kind::kAffine, 1, amounts[i]};
        });
  }

  void offsets() {
    if (profile(leading_[0]).negatives == 0) offset({-1});
    offset({-128});
    const double far = std::min(1 / grid_of(leading_[0]).epsilon, 4096.0);
    offset({magnified_error(setting_, {.magnification = far}) > kMostMagnifiedError ? 128 : far});
    // An argument of the first one's shape is data too, such as a gate, and no weight.
    if (leading_.size() > 1 && shape_of(leading_[1]) == shape_of(leading_[0]) &&
        profile(leading_[1]).largest > 1)
      offset({0, -128});
    // Their products are then all far below zero.
    if (leading_.size() > 1 && setting_.arithmetic.products != Products::kNone &&
        profile(leading_[1]).negatives > 0)
      offset({128, -128});
  }

  /// A maximum may start from a number that only seemed low enough. Where the reference never rounds, there
  /// is no arithmetic to overflow, and the values can go much further.
  void far_below_zero() {
    const size_t first = leading_[0];
    const bool only_selects = setting_.is_exact && setting_.arithmetic.products == Products::kNone;
    const double size = only_selects ? 0x1p40 : 0x1p14;
    const double offset = -8 * size * power_of_two_near(workshop_.scale(first));
    if (-offset > grid_of(first).largest / 2) return;
    add("offsets", fmt::format("{} spread around {:.2g}", name_of(first), offset),
        {.magnification = only_selects ? 2 : size, .magnified = 1},
        [=](const Workshop& /*workshop*/, size_t i) {
          return i == first ? Change{Kind::kAffine, size, offset} : Change{};
        });
  }

  void zeros() {
    const size_t first = leading_[0];
    add("zeros", "some rows of zeros", {.has_equal_terms = true},
        [first](const Workshop& workshop, size_t i) {
          const Shape& shape = workshop.arguments()[i].array.view.shape;
          return shape.size() > 1 || shape == workshop.arguments()[first].array.view.shape
                     ? Change{Kind::kZeroRows}
                     : Change{};
        });
    add("zeros", fmt::format("{} all zeros", name_of(first)), {.has_equal_terms = true},
        [first](const Workshop& /*workshop*/, size_t i) {
          return i == first ? Change{Kind::kAffine, 0} : Change{};
        });
  }

  /// One term of a long sum shows only if it is large.
  void outliers() {
    const double most = setting_.arithmetic.rounds_on_the_way() ? 32 : 1024;
    const double size =
        power_of_two_near(std::clamp(std::sqrt(static_cast<double>(setting_.arithmetic.terms)), 16.0, most));
    const Conditions conditions{.magnification = size, .magnified = free_.size(), .has_equal_terms = true};
    for (const int first_row : {0, 1}) {
      if (first_row > 0 &&
          std::ranges::count_if(shape_of(leading_[0]), [](int64_t extent) { return extent > 1; }) > 1)
        break;
      add("outliers", first_row == 0 ? "one large value in each row" : "a large first value", conditions,
          [size, first_row, first = leading_[0]](const Workshop& workshop, size_t i) {
            // Equal values in two arguments could cancel.
            const double amount = size * workshop.scale(i) * (i == first ? 1 : 0.625);
            return count_of(workshop.arguments()[i].array) > 1
                       ? Change{.kind = Kind::kSpikes, .amount = amount, .slice = {.first = first_row}}
                       : Change{};
          });
    }
    add("outliers", fmt::format("the last row and column {:.0f} times larger", size), conditions,
        [size](const Workshop& /*workshop*/, size_t /*i*/) { return Change{Kind::kEdges, size}; });
  }

  const Setting& setting_;
  const Workshop& workshop_;
  const std::vector<size_t>& free_;
  std::vector<size_t> leading_;
  std::vector<ValueProbe> probes_;
};

}  // namespace

std::vector<ValueProbe> value_probes(const Setting& setting) { return ProbeList(setting).all(); }

Changes renewal(const Workshop& workshop, int round, bool draws_signs) {
  return [&workshop, round, draws_signs](size_t i) {
    // Zeros would hide that a bias is never added, or that an output is added to.
    const bool is_blank = workshop.profile(i).largest == 0;
    const int64_t negatives = workshop.profile(i).negatives;
    const auto numbers = static_cast<int64_t>(workshop.profile(i).numbers);
    const bool has_both_signs = 5 * std::min(negatives, numbers - negatives) > numbers;
    // Each round has a size of its own, so that a statistic of many values rounds differently in each.
    const double size =
        round < kPlainRounds
            ? 1
            : 1 - static_cast<double>(workshop.seed_for("size", 64 * round + i) % 1024) / 2048;
    return Change{.kind = Kind::kRenew,
                  .amount = size,
                  .offset = is_blank ? 1.0 : 0.0,
                  .share = draws_signs && has_both_signs ? 0.5 : 1,
                  .seed = workshop.seed_for("new values", 64 * round + i)};
  };
}

}  // namespace twinproof::proof
