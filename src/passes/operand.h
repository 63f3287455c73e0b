// A tensor as a pass reads or writes it, on the host or on a device.
#pragma once

#include <array>
#include <cfloat>
#include <span>

#include "numeric/codec.h"
#include "numeric/rolled.h"

namespace twinproof::passes {

TP_HOST_DEVICE double larger(double a, double b) { return a > b ? a : b; }
TP_HOST_DEVICE double smaller(double a, double b) { return a < b ? a : b; }
TP_HOST_DEVICE double size_of(double x) {
  return numeric::from_bits<double>(numeric::from_bits<uint64_t>(x) << 1 >> 1);
}
TP_HOST_DEVICE bool is_finite(double x) { return size_of(x) <= DBL_MAX; }
TP_HOST_DEVICE bool is_nan(double x) { return !is_finite(x) && !(size_of(x) > DBL_MAX); }
TP_HOST_DEVICE double infinity() { return numeric::from_bits<double>(uint64_t{0x7FF} << 52); }
TP_HOST_DEVICE double root_of(double x) { return __builtin_sqrt(x); }

/// Scrambles a counter, so that random numbers do not depend on the order in which elements are visited.
TP_HOST_DEVICE uint64_t scrambled(uint64_t z) {
  z = (z + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 32) * 0xD6E8FEB86659FD93;
  z = (z ^ z >> 32) * 0xD6E8FEB86659FD93;
  return z ^ z >> 32;
}

/// The values of a float type. That of an integer type has steps of 0.
struct Grid {
  double epsilon = 0;
  double least_normal = 0;
  double largest = DBL_MAX;

  static Grid of(ElementType type);

  /// Returns the distance from x to the next larger value.
  TP_HOST_DEVICE double step_at(double x) const {
    const auto power = numeric::from_bits<uint64_t>(larger(size_of(x), least_normal)) >> 52 << 52;
    return numeric::from_bits<double>(power) * epsilon;
  }
};

/// Elements are numbered in row-major order, whatever their strides.
class Operand {
 public:
  static constexpr int kMostAxes = 8;

  Operand() = default;
  /// Throws unless `takes(view)`.
  explicit Operand(const TensorView& view);
  /// Whether the elements are aligned, and lie in at most kMostAxes axes once neighbouring ones are merged.
  static bool takes(const TensorView& view);

  TP_HOST_DEVICE ElementType type() const { return type_; }
  TP_HOST_DEVICE const numeric::Codec& codec() const { return codec_; }
  TP_HOST_DEVICE const std::byte* data() const { return data_; }
  bool is_packed() const { return axes_ == 1 && strides_[0] == codec_.bytes(); }

  TP_HOST_DEVICE uint64_t bits(int64_t index) const {
    const std::byte* from = address_of(index);
    const int bytes = codec_.bytes();
    return bytes == 8   ? *reinterpret_cast<const Unit<uint64_t>::Type*>(from)
           : bytes == 4 ? *reinterpret_cast<const Unit<uint32_t>::Type*>(from)
           : bytes == 2 ? *reinterpret_cast<const Unit<uint16_t>::Type*>(from)
                        : static_cast<uint64_t>(*from);
  }

  TP_HOST_DEVICE void set_bits(int64_t index, uint64_t code) const {
    std::byte* to = address_of(index);
    const int bytes = codec_.bytes();
    if (bytes == 8) *reinterpret_cast<Unit<uint64_t>::Type*>(to) = code;
    if (bytes == 4) *reinterpret_cast<Unit<uint32_t>::Type*>(to) = static_cast<uint32_t>(code);
    if (bytes == 2) *reinterpret_cast<Unit<uint16_t>::Type*>(to) = static_cast<uint16_t>(code);
    if (bytes == 1) *to = static_cast<std::byte>(code);
  }

  TP_HOST_DEVICE double at(int64_t index) const { return decode(bits(index)); }

  TP_HOST_DEVICE double decode(uint64_t code) const {
    if (type_ == ElementType::kFp32) return numeric::from_bits<float>(static_cast<uint32_t>(code));
    if (type_ == ElementType::kBf16) return numeric::from_bits<float>(static_cast<uint32_t>(code << 16));
    return codec_.decode(code);
  }

 private:
  /// An integer that may be read from memory of any type.
  template <class T>
  struct Unit {
    using Type [[gnu::may_alias]] = T;
  };

  TP_HOST_DEVICE std::byte* address_of(int64_t index) const {
    int64_t offset = 0;
    TP_ROLLED
    for (int axis = axes_ - 1; axis > 0; --axis) {
      const int64_t outer = index / extents_[axis];
      offset += (index - outer * extents_[axis]) * strides_[axis];
      index = outer;
    }
    return data_ + offset + index * strides_[0];
  }

  std::byte* data_ = nullptr;
  ElementType type_ = ElementType::kFp64;
  numeric::Codec codec_{ElementType::kFp64};
  int axes_ = 1;
  std::array<int64_t, kMostAxes> extents_{};
  std::array<int64_t, kMostAxes> strides_{};  // These count bytes.
};

int64_t count_of(const std::vector<int64_t>& shape);
std::vector<int64_t> packed_strides(const std::vector<int64_t>& shape);
/// Returns the view's strides, also if it leaves them out.
std::vector<int64_t> strides_of(const TensorView& view);
/// Returns the memory from the view's lowest element to the end of its highest.
std::span<const std::byte> bytes_spanned_by(const TensorView& view);
/// Returns the elements `first` to `first + length` along `axis`.
TensorView slice_of(TensorView view, size_t axis, int64_t first, int64_t length);

}  // namespace twinproof::passes
