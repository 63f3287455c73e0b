// Elements of any type to and from double, on the host and on a device.
#pragma once

#include <cstddef>

#include "numeric/element.h"
#include "numeric/integer.h"

namespace twinproof::numeric {

/// 2^exponent, for an exponent from −1022 to 1023.
TP_HOST_DEVICE double power_of_two(int exponent) {
  return from_bits<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// One element type. An element's bytes need no alignment.
class Codec {
 public:
  explicit Codec(ElementType type)
      : type_(type),
        bytes_(info_of(type).bytes),
        fraction_bits_(info_of(type).is_float() ? info_of(type).fraction_bits() : 0),
        bias_(info_of(type).bias),
        specials_(info_of(type).specials) {}

  TP_HOST_DEVICE ElementType type() const { return type_; }
  TP_HOST_DEVICE int bytes() const { return bytes_; }

  TP_HOST_DEVICE double load(const std::byte* element) const {
    uint64_t code = 0;
    for (int i = 0; i < bytes_; ++i) code |= static_cast<uint64_t>(element[i]) << 8 * i;
    return decode(code);
  }

  TP_HOST_DEVICE void store(double value, std::byte* element) const {
    const uint64_t code = encode(value);
    for (int i = 0; i < bytes_; ++i) element[i] = static_cast<std::byte>(code >> 8 * i);
  }

  /// Exact, but for 64-bit integers beyond 2^53.
  TP_HOST_DEVICE double decode(uint64_t code) const {
    if (type_ == ElementType::kFp64) return from_bits<double>(code);
    if (fraction_bits_ > 0) return decode_float(code);
    if (type_ == ElementType::kBool) return code != 0 ? 1 : 0;
    if (type_ >= ElementType::kUint8) return static_cast<double>(code);
    const int unused = 64 - 8 * bytes_;
    return static_cast<double>(static_cast<int64_t>(code << unused) >> unused);
  }

  /// One rounding to the nearest, ties to even. Beyond its range a type gives infinity, or its largest value
  /// if it has no infinity. Every NaN becomes one code, and 0 as an integer. Nonzero is true.
  TP_HOST_DEVICE uint64_t encode(double value) const {
    if (fraction_bits_ > 0) return encode_float(value);
    if (type_ == ElementType::kBool) return value != 0 ? 1 : 0;
    if (is_nan(value)) return 0;
    const bool is_signed = type_ < ElementType::kUint8;
    const int bits = 8 * bytes_ - (is_signed ? 1 : 0);
    const double whole = __builtin_rint(value);
    if (whole >= power_of_two(bits)) return ~uint64_t{0} >> (64 - bits);
    if (whole >= 0) return static_cast<uint64_t>(whole);
    if (!is_signed) return 0;
    return whole <= -power_of_two(bits) ? sign() : (0 - static_cast<uint64_t>(-whole)) & (2 * sign() - 1);
  }

 private:
  using Specials = ElementInfo::Specials;

  static constexpr uint64_t kDoubleInfinity = uint64_t{0x7FF} << 52;
  static constexpr uint64_t kDoubleSign = uint64_t{1} << 63;

  TP_HOST_DEVICE static bool is_nan(double value) {
    return (from_bits<uint64_t>(value) & ~kDoubleSign) > kDoubleInfinity;
  }

  TP_HOST_DEVICE uint64_t sign() const { return uint64_t{1} << (8 * bytes_ - 1); }
  TP_HOST_DEVICE uint64_t leading_one() const { return uint64_t{1} << fraction_bits_; }

  /// The code of infinity, or of the largest number.
  TP_HOST_DEVICE uint64_t highest() const {
    if (specials_ == Specials::kIeee) return sign() - leading_one();
    return sign() - (specials_ == Specials::kAllOnesIsNan ? 2 : 1);
  }

  TP_HOST_DEVICE uint64_t nan() const {
    return specials_ == Specials::kIeee ? highest() + leading_one() / 2 : highest() + 1;
  }

  TP_HOST_DEVICE double decode_float(uint64_t code) const {
    const uint64_t size = code & (sign() - 1);
    if (size > highest() || code == nan()) return from_bits<double>(kDoubleInfinity | uint64_t{1} << 51);
    const auto exponent = static_cast<int>(size >> fraction_bits_);
    const uint64_t significand = exponent > 0 ? (size & (leading_one() - 1)) + leading_one() : size;
    const double value = specials_ == Specials::kIeee && size == highest()
                             ? from_bits<double>(kDoubleInfinity)
                             : static_cast<int32_t>(significand) *
                                   power_of_two((exponent > 0 ? exponent : 1) - bias_ - fraction_bits_);
    return size == code ? value : -value;
  }

  TP_HOST_DEVICE uint64_t encode_float(double value) const {
    if (is_nan(value)) return nan();
    const auto bits = from_bits<uint64_t>(value);
    if (type_ == ElementType::kFp64) return bits;
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + bias_;
    const int dropped = 52 - fraction_bits_ + (exponent < 1 ? 1 - exponent : 0);
    uint64_t size = 0;
    if (dropped <= 53) {
      const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
      const uint64_t under_half = (uint64_t{1} << (dropped - 1)) - 1;
      // The leading one, and any carry out of the fraction, add to the exponent.
      size = (static_cast<uint64_t>(exponent < 1 ? 0 : exponent - 1) << fraction_bits_) +
             ((significand + under_half + (significand >> dropped & 1)) >> dropped);
    }
    if (size > highest()) size = highest();
    const bool is_negative =
        (bits & kDoubleSign) != 0 && (size > 0 || specials_ != Specials::kMinusZeroIsNan);
    return is_negative ? size | sign() : size;
  }

  ElementType type_;
  int bytes_;
  int fraction_bits_;  // 0 for integers
  int bias_;
  Specials specials_;
};

}  // namespace twinproof::numeric
