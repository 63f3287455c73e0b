#include "graph/small_floats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace twinproof::graph {
namespace {

SmallFloat with_sign(std::string_view name, int exponent_bits, int fraction_bits) {
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int one = 1 << fraction_bits;
  SmallFloat type{name, 1 + exponent_bits + fraction_bits, {}, one << exponent_bits};
  for (const int sign : {1, -1}) {
    for (int code = 0; code < type.magnitudes; ++code) {
      const int significand = code < one ? code : one + code % one;
      type.values.push_back(sign * std::ldexp(significand, std::max(code / one, 1) - bias - fraction_bits));
    }
  }
  return type;
}

SmallFloat powers_of_two() {
  constexpr int kBias = 127;
  SmallFloat type{"fp8_e8m0", 8, {}, 2 * kBias + 1};
  for (int code = 0; code < type.magnitudes; ++code) type.values.push_back(std::ldexp(1, code - kBias));
  type.values.push_back(std::numeric_limits<double>::quiet_NaN());
  return type;
}

double threshold_after(const SmallFloat& type, int code) {
  const double middle = (type.values[code] + type.values[code + 1]) / 2;
  return code % 2 == 0 ? middle : std::nextafter(middle, 0);
}

}  // namespace

std::vector<double> SmallFloat::thresholds(bool rounds_up) const {
  std::vector<double> all(std::bit_ceil<unsigned>(magnitudes), std::numeric_limits<double>::infinity());
  for (int code = 0; code + 1 < magnitudes; ++code)
    all[code] = rounds_up ? values[code] : threshold_after(*this, code);
  return all;
}

int SmallFloat::encode(double value) const {
  if (std::isnan(value)) return is_signed() ? 0 : magnitudes;
  int code = 0;
  while (code + 1 < magnitudes && std::abs(value) > threshold_after(*this, code)) ++code;
  return is_signed() && value < 0 ? code + magnitudes : code;
}

const SmallFloat* find_small_float(std::string_view data_type) {
  static const std::array kTypes = {with_sign("fp4_e2m1", 2, 1), with_sign("fp6_e2m3", 2, 3),
                                    with_sign("fp6_e3m2", 3, 2), powers_of_two()};
  const auto* found = std::ranges::find(kTypes, data_type, &SmallFloat::name);
  return found == kTypes.end() ? nullptr : found;
}

}  // namespace twinproof::graph
