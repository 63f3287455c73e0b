#include "kit/compare/rounding/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kit/compare/core/tensor.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// Even a kernel without a sum may err as one of so many terms, since fast exponentials err by several steps.
constexpr double kLeastTerms = 64;
/// In fp32, longer truncating sums would be no better than TF32, so they get no further allowance.
constexpr double kMostTruncatingTerms = 16384;
/// Matrix units keep about 13 bits when they add fp8 products.
constexpr double kFp8SumGrain = 0x1p-13;

double growth_of(const Arithmetic& arithmetic) {
  const double terms = std::max(static_cast<double>(arithmetic.terms), kLeastTerms);
  const double at_random = std::sqrt(terms) / 2;
  if (arithmetic.has_equal_terms) return std::max(at_random, terms / 16);
  if (arithmetic.products == Products::kNone || arithmetic.working == ElementType::kFp64) return at_random;
  // Matrix units truncate as they add, so their errors grow with the number of additions.
  return at_random +
         (arithmetic.working == ElementType::kFp32 ? std::min(terms, kMostTruncatingTerms) / 64 : terms / 32);
}

}  // namespace

double Arithmetic::unit() const { return working == ElementType::kFp64 ? 0x1p-53 : 0x1p-24; }

Model model_of(const Arithmetic& arithmetic, ElementType type) {
  const numeric::ElementInfo& working = numeric::info_of(arithmetic.working);
  passes::Allowance allowance{.grid = passes::Grid::of(type),
                              .grain = arithmetic.unit() * growth_of(arithmetic),
                              .working = working.epsilon() / 4};
  if (arithmetic.has_fp8 && arithmetic.products != Products::kNone)
    allowance.grain = std::max(allowance.grain, kFp8SumGrain);
  if (const auto bits = arithmetic.precision) {
    // To name the arguments' own type can only mean that sums are kept in it too.
    const double sums =
        *bits >= working.fraction_bits() ? std::sqrt(static_cast<double>(arithmetic.terms)) / 8 : 0;
    allowance.grain += std::ldexp(std::max(1.0, sums), -*bits) / 3;
  }
  // A device may flush what is too small to be a normal number.
  allowance.absolute =
      arithmetic.working == ElementType::kFp64 && type == ElementType::kFp64 ? DBL_MIN : FLT_MIN;
  allowance.drift = arithmetic.rounds_on_the_way() ? passes::kMostDrift : 0.005;
  if (arithmetic.rounds_on_the_way() && working.bytes == 2 && allowance.grid.epsilon > 0)
    allowance.drift *= std::max(1.0, working.epsilon() / allowance.grid.epsilon);
  return {.type = type,
          .allowance = allowance,
          .has_ties = arithmetic.has_equal_terms,
          .rounds_on_the_way = arithmetic.rounds_on_the_way()};
}

std::optional<int> precision_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (name == "tf32") return 10;
  const std::optional<ElementType> type = find_element_type(name);
  if (!type || !numeric::info_of(*type).is_float())
    throw Error(fmt::format("precision is \"tf32\" or a float type such as \"bf16\", not '{}'", name));
  return numeric::info_of(*type).fraction_bits();
}

}  // namespace twinproof::compare
