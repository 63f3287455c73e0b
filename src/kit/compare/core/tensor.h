#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/element.h"

namespace twinproof::compare {

using Shape = std::vector<int64_t>;

constexpr size_t kMostAxes = 32;

/// Elements are numbered in row-major order, whatever their strides.
struct Tensor {
  const std::byte* data = nullptr;
  ElementType type = ElementType::kFp64;
  Shape shape;
  Shape strides;  // These count bytes.
  bool is_big_endian = false;
  bool is_complex = false;  // The last axis, of two, holds the real and the imaginary part.
  std::shared_ptr<const void> owner;

  /// Throws unless the view makes sense.
  static Tensor of(const TensorView& view);

  int64_t count() const;
  int element_bytes() const { return numeric::info_of(type).bytes; }
  std::vector<size_t> long_axes() const;

  Tensor slice(size_t axis, int64_t first, int64_t length) const;
  /// Axis i of the result is axis order[i] of this one. Axes of one element may be left out.
  Tensor permuted(const std::vector<size_t>& order) const;
  /// Returns the same elements in the same order, in as few axes as can be, but at least one.
  Tensor merged() const;

  /// Returns `length` elements from `first` on, packed and little-endian, in place or else in `scratch`.
  const std::byte* packed(int64_t first, int length, std::byte* scratch) const;
  long double at(int64_t index) const;
  /// Prints an element with enough digits to tell it from the neighbouring values of its type.
  std::string show(int64_t index) const;
};

/// Returns the size of a packed tensor. Throws for too many axes, a negative extent, or more than 2^62 bytes.
int64_t packed_bytes(ElementType type, const Shape& shape);

void coordinates_of(int64_t index, const Shape& shape, Shape& coordinates);

/// Returns a text such as "[2, 3]".
std::string bracketed(const Shape& numbers);

/// Accepts our names, and those of NumPy, PyTorch, safetensors and hipDNN, in upper or lower case.
std::optional<ElementType> find_element_type(std::string_view name);
/// Throws for an unknown name, listing ours.
ElementType parse_element_type(std::string_view name);

}  // namespace twinproof::compare
