// Float arithmetic that is written once for the reference, the GPU and the vector units. A file of such
// formulas has no include guard and uses only the names below; it is included once where this namespace is in
// use, and once for each instruction set where that of kernels/video/simd/lanewise-inl.h is. Every operation
// is exact or correctly rounded, so all three give the same bits.
#pragma once

#include <cstdint>

#include "numeric/integer.h"

namespace twinproof::numeric::lanewise {

using Real = float;       // + − × / and comparisons
using Integer = int32_t;  // + − × & | ^ << >> and comparisons, without overflow
using Truth = bool;

TP_HOST_DEVICE Real fused(Real a, Real b, Real c) { return __builtin_fmaf(a, b, c); }
TP_HOST_DEVICE Real root(Real x) { return __builtin_sqrtf(x); }
TP_HOST_DEVICE Real absolute(Real x) { return __builtin_fabsf(x); }

/// If the two are equal (as +0 and −0 are) or unordered, these give the second.
TP_HOST_DEVICE Real smaller(Real a, Real b) { return a < b ? a : b; }
TP_HOST_DEVICE Real larger(Real a, Real b) { return a > b ? a : b; }
TP_HOST_DEVICE Integer smaller(Integer a, Integer b) { return a < b ? a : b; }
TP_HOST_DEVICE Integer larger(Integer a, Integer b) { return a > b ? a : b; }

TP_HOST_DEVICE Real choose(Truth first, Real a, Real b) { return first ? a : b; }
TP_HOST_DEVICE Integer choose(Truth first, Integer a, Integer b) { return first ? a : b; }
TP_HOST_DEVICE Truth both(Truth a, Truth b) { return a && b; }
TP_HOST_DEVICE Truth either(Truth a, Truth b) { return a || b; }

/// The result of these two must fit. Halves go to the even integer.
TP_HOST_DEVICE Integer nearest(Real x) { return static_cast<Integer>(__builtin_rintf(x)); }
TP_HOST_DEVICE Integer truncated(Real x) { return static_cast<Integer>(x); }
TP_HOST_DEVICE Real to_real(Integer x) { return static_cast<Real>(x); }

TP_HOST_DEVICE Integer bits_of(Real x) { return from_bits<Integer>(x); }
TP_HOST_DEVICE Real with_bits(Integer x) { return from_bits<Real>(x); }

TP_HOST_DEVICE Real look_up(const float* table, Integer index) { return table[index]; }

}  // namespace twinproof::numeric::lanewise
