// These convert tensors whose stored bits are not yet their values, each into a temporary file.
#pragma once

#include "kit/compare/core/tensor.h"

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

/// Converts to fp8_e4m3, which is exact. `bytes` hold just `shape`'s elements, lowest bits first.
Tensor widened(const Tensor& bytes, NarrowFloat format, const Shape& shape);

/// Converts E8M0 codes to bf16, which holds each exactly.
Tensor scales_of(const Tensor& bytes);

/// Reverses the signs of the real parts, the imaginary parts or both.
Tensor with_signs_flipped(const Tensor& tensor, bool of_real, bool of_imaginary);

}  // namespace twinproof::compare
