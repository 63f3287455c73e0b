#include "numeric/element.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace twinproof::numeric {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every 64-bit integer");
static_assert(std::endian::native == std::endian::little);

using enum ElementInfo::Specials;

constexpr auto kElementTypes = std::to_array<ElementInfo>({
    {"fp64", 8, 11, 1023},
    {"fp32", 4, 8, 127},
    {"fp16", 2, 5, 15},
    {"bf16", 2, 8, 127},
    {"fp8_e4m3", 1, 4, 7, kAllOnesIsNan},
    {"fp8_e5m2", 1, 5, 15},
    {"fp8_e4m3_fnuz", 1, 4, 8, kMinusZeroIsNan},
    {"fp8_e5m2_fnuz", 1, 5, 16, kMinusZeroIsNan},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
});

double float_of(const ElementInfo& info, uint64_t bits) {
  const uint64_t sign = uint64_t{1} << (8 * info.bytes - 1);
  const uint64_t leading_one = uint64_t{1} << info.fraction_bits();
  const uint64_t fraction = bits & (leading_one - 1);
  const auto exponent = static_cast<int>((bits & (sign - 1)) >> info.fraction_bits());
  const bool is_ieee_special = info.specials == kIeee && exponent == (1 << info.exponent_bits) - 1;
  if ((is_ieee_special && fraction != 0) ||
      (info.specials == kAllOnesIsNan && (bits | sign) == 2 * sign - 1) ||
      (info.specials == kMinusZeroIsNan && bits == sign)) {
    return NAN;
  }
  const double size = is_ieee_special
                          ? INFINITY
                          : std::ldexp(static_cast<double>(exponent > 0 ? leading_one + fraction : fraction),
                                       std::max(exponent, 1) - info.bias - info.fraction_bits());
  return (bits & sign) != 0 ? -size : size;
}

}  // namespace

std::span<const ElementInfo> element_types() { return kElementTypes; }

long double value_of(ElementType type, const std::byte* bytes) {
  const ElementInfo& info = info_of(type);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, info.bytes);
  if (info.is_float()) return float_of(info, bits);
  if (type == ElementType::kBool) return bits != 0 ? 1 : 0;
  if (type >= ElementType::kUint8) return bits;
  const int unused = 64 - 8 * info.bytes;
  return static_cast<int64_t>(bits << unused) >> unused;
}

}  // namespace twinproof::numeric
