// The arrays that operations are written in. Arithmetic on them computes nothing: it adds steps to a Program.
#pragma once

#include <memory>

#include "kernels/dnn/steps/steps.h"

namespace twinproof::dnn {

using graph::Dims;
using Mode = graph::Pointwise::Mode;

class Program;

/// A strided view of doubles in an engine's memory. Once no view of a buffer is left, later steps reuse it.
struct Array {
  Program* program = nullptr;
  std::shared_ptr<void> buffer;
  double* data = nullptr;
  Dims dims;
  Dims strides;

  int rank() const { return static_cast<int>(dims.size()); }
  int64_t elements() const { return graph::product_of(dims); }

  Array slice(int axis, int64_t first, int64_t count) const;
  Array reversed(int axis) const;
  /// The last two axes exchanged.
  Array transposed() const;
  /// The first elements of a packed array, as a packed array.
  Array reshaped(const Dims& shape) const;
  /// Dimensions align at the right, and one of 1 repeats.
  Array broadcast(const Dims& shape) const;
};

/// Every element of `first`, and beside it that of each other array, broadcast.
template <class... Arrays>
Walk<1 + sizeof...(Arrays)> walk_over(const Array& first, const Arrays&... others) {
  const std::array<Dims, 1 + sizeof...(Arrays)> strides = {first.strides,
                                                           others.broadcast(first.dims).strides...};
  Walk<1 + sizeof...(Arrays)> walk;
  for (int axis = 0; axis < first.rank(); ++axis)
    std::apply([&](const auto&... each) { walk.then(first.dims[axis], {each[axis]...}); }, strides);
  return walk;
}

/// `operands` are broadcast to `out`, which may be one of them.
void map_into(const Array& out, const graph::Pointwise& operation, const std::vector<Array>& operands);
/// Into a new packed array, of the shape that the operands broadcast to.
Array map(Mode mode, const std::vector<Array>& operands);

inline void copy_into(const Array& out, const Array& from) { map_into(out, {Mode::kIdentity}, {from}); }

inline Array operator+(const Array& a, const Array& b) { return map(Mode::kAdd, {a, b}); }
inline Array operator-(const Array& a, const Array& b) { return map(Mode::kSub, {a, b}); }
inline Array operator*(const Array& a, const Array& b) { return map(Mode::kMul, {a, b}); }
inline Array operator/(const Array& a, const Array& b) { return map(Mode::kDiv, {a, b}); }

/// `otherwise` where `condition` is 0, and else `a`.
inline Array where(const Array& condition, const Array& a, const Array& otherwise) {
  return map(Mode::kBinarySelect, {a, otherwise, condition});
}

/// The slices of `table` along `axis` that the vector `indices` names, as a packed array.
Array take(const Array& table, int axis, const Array& indices);
/// The elements of the vector `table` at `indices`, in their shape. Those must be packed.
Array look_up(const Array& table, const Array& indices);
/// Each slice of `x` along `axis` comes `times` times, until there are `count`.
Array repeated(const Array& x, int axis, int64_t times, int64_t count);

/// x of [N, C, spatial…] inside a frame of `value`, whose widths are given for each spatial axis.
Array padded(const Array& x, const Dims& before, const Dims& after, double value);

}  // namespace twinproof::dnn
