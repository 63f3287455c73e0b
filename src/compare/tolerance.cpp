#include "compare/tolerance.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "host/text.h"

namespace twinproof::compare {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

/// The place of x in the row of all doubles, with both zeros at 0.
long double rank(long double x) {
  return std::copysign(static_cast<long double>(std::bit_cast<int64_t>(std::abs(static_cast<double>(x)))), x);
}

}  // namespace

Tolerance Tolerance::places(int count) {
  return {.absolute = host::parse_number<double>(fmt::format("5e{}", -count - 1))};
}

bool Tolerance::accepts(long double expected, long double actual, bool are_integers) const {
  if (!std::isfinite(expected) || !std::isfinite(actual)) return false;
  if (is_exact()) return expected == actual && std::signbit(expected) == std::signbit(actual);
  if (ulps)
    return std::abs(are_integers ? actual - expected : rank(actual) - rank(expected)) <=
           static_cast<long double>(*ulps);
  return std::abs(actual - expected) <= absolute.value_or(0) + relative.value_or(0) * std::abs(expected);
}

std::string Tolerance::describe() const {
  std::vector<std::string> parts;
  if (absolute) parts.push_back(fmt::format("abs {}", *absolute));
  if (relative) parts.push_back(fmt::format("rel {}", *relative));
  if (ulps) parts.push_back(fmt::format("{} ulp", *ulps));
  return parts.empty() ? "exact" : fmt::to_string(fmt::join(parts, " + "));
}

}  // namespace twinproof::compare
