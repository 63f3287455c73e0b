// Rounding to a type inside an operation, and the codes of the small floats. A code is a whole number in a
// double, and every result is packed.
#pragma once

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

Array rounded(const Array& x, ElementType type);
/// The least value of the tensor's float type that is not below `x`, which is not negative; or its largest.
Array rounded_up(const Array& x, const graph::Tensor& like);
/// The largest finite value of the tensor's float type.
double largest_of(const graph::Tensor& tensor);

Array encoded(const Array& x, const graph::SmallFloat& type);
Array decoded(const Array& codes, const graph::SmallFloat& type);

/// Reads a vector of codes of `from` bits as one stream, lowest bit first, and cuts `count` of `to` bits from
/// it.
Array regrouped(const Array& codes, int from, int to, int64_t count);

}  // namespace twinproof::dnn
