// The types that tensors are stored in.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "twinproof/tensor.h"

namespace twinproof::numeric {

struct ElementInfo {
  /// How a float spells what is not a number.
  enum class Specials : uint8_t {
    kIeee,
    kAllOnesIsNan,    // and there is no infinity
    kMinusZeroIsNan,  // likewise
  };

  std::string_view name;
  int bytes;
  int exponent_bits = 0;  // 0 for integers and bool
  int bias = 0;
  Specials specials = Specials::kIeee;

  constexpr bool is_float() const { return exponent_bits > 0; }
  constexpr int fraction_bits() const { return 8 * bytes - 1 - exponent_bits; }
  /// The distance from 1 to the next float; 0 for integers.
  constexpr double epsilon() const {
    return is_float() ? 1 / static_cast<double>(uint64_t{1} << fraction_bits()) : 0;
  }
};

/// In the order of ElementType.
std::span<const ElementInfo> element_types();

inline const ElementInfo& info_of(ElementType type) { return element_types()[static_cast<size_t>(type)]; }

/// The exact value of the element at `bytes`, which need no alignment.
long double value_of(ElementType type, const std::byte* bytes);

}  // namespace twinproof::numeric
