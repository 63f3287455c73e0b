// Tensors whose stored bits are not yet their values. Each is written out to a temporary file.
#pragma once

#include "compare/tensor.h"

namespace twinproof::compare {

/// A float of the OCP Microscaling formats that has a sign and fewer than 8 bits.
struct NarrowFloat {
  int bits;
  int fraction_bits;
  int bias;
};

constexpr NarrowFloat kE2m1{4, 1, 1};
constexpr NarrowFloat kE2m3{6, 3, 1};
constexpr NarrowFloat kE3m2{6, 2, 3};

/// As fp8_e4m3, which holds each such value exactly. `bytes` hold just `shape`'s elements, lowest bits first.
Tensor widened(const Tensor& bytes, NarrowFloat format, const Shape& shape);

/// E8M0 codes as bf16, which holds each exactly.
Tensor scales_of(const Tensor& bytes);

/// Floats with the signs of their real parts, their imaginary parts or both reversed.
Tensor with_signs_flipped(const Tensor& tensor, bool of_real, bool of_imaginary);

}  // namespace twinproof::compare
