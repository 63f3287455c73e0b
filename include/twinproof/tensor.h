// A view of numbers in the memory of the host or of a device.
#pragma once

#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "twinproof/device_ref.h"

namespace twinproof {

enum class ElementType : uint8_t {
  kFp64,
  kFp32,
  kFp16,
  kBf16,
  kFp8E4m3,  // OCP's: no infinity
  kFp8E5m2,
  kFp8E4m3Fnuz,  // AMD's: no infinity and no −0
  kFp8E5m2Fnuz,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kBool,
};

/// The C++ types whose ElementType needs no naming.
template <class T>
concept Element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> || std::is_same_v<T, double>;

template <Element T>
constexpr ElementType element_type_of() {
  if (std::is_same_v<T, bool>) return ElementType::kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? ElementType::kFp64 : ElementType::kFp32;
  const auto narrowest = static_cast<int>(std::is_signed_v<T> ? ElementType::kInt8 : ElementType::kUint8);
  return static_cast<ElementType>(narrowest + (sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2)));
}

/// It owns nothing: the elements must outlive it.
struct TensorView {
  const void* data = nullptr;
  ElementType type = ElementType::kFp32;
  std::vector<int64_t> shape;
  /// In elements, and of any sign. None means packed, with the last index the fastest.
  std::vector<int64_t> strides;
  /// Whose memory `data` points to.
  DeviceRef device;
  /// Whether the last axis, of two, holds the parts of complex numbers. A tolerance then bounds their
  /// modulus.
  bool is_complex = false;

  TensorView(const void* first, ElementType element_type, std::vector<int64_t> extents,
             std::vector<int64_t> steps = {})
      : data(first), type(element_type), shape(std::move(extents)), strides(std::move(steps)) {}

  template <Element T>
  TensorView(const T* first, std::vector<int64_t> extents, std::vector<int64_t> steps = {})
      : TensorView(first, element_type_of<T>(), std::move(extents), std::move(steps)) {}

  /// A span, a vector or an array, as one dimension.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  TensorView(const Range& range)  // NOLINT(google-explicit-constructor)
      : TensorView(std::ranges::data(range), {static_cast<int64_t>(std::ranges::size(range))}) {}

  /// The same view, of a device's memory: `TensorView(pointer, {rows, columns}).on({"cuda", 0, stream})`.
  [[nodiscard]] TensorView on(DeviceRef where) const {
    TensorView view = *this;
    view.device = std::move(where);
    return view;
  }
};

}  // namespace twinproof
