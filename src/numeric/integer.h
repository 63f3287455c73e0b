// Integer arithmetic shared by host and device code.
#pragma once

#include <cstdint>

#if defined(__CUDACC__) || defined(__HIP__)
#define TP_HOST_DEVICE __host__ __device__ inline __attribute__((always_inline))
#else
#define TP_HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace twinproof::numeric {

/// The specifications' R(x, n): x / 2^n to the nearest integer, halves upward. x + 2^(n-1) must fit T.
template <class T>
TP_HOST_DEVICE constexpr T round_shift(T x, int n) {
  return (x + ((T{1} << n) >> 1)) >> n;
}

template <class T>
TP_HOST_DEVICE constexpr T magnitude(T x) {
  return x < 0 ? -x : x;
}

template <class T>
TP_HOST_DEVICE constexpr T ceil_div(T x, T divisor) {
  return (x + divisor - 1) / divisor;
}

template <class T>
TP_HOST_DEVICE constexpr T round_up(T x, T multiple) {
  return ceil_div(x, multiple) * multiple;
}

/// The number of binary digits of x; 0 for 0.
TP_HOST_DEVICE int bit_count(uint32_t x) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(x));
#else
  return x == 0 ? 0 : 32 - __builtin_clz(x);
#endif
}

/// ⌈log2 x⌉ for x ≥ 1.
constexpr int ceil_log2(uint64_t x) {
  int n = 0;
  while ((uint64_t{1} << n) < x) ++n;
  return n;
}

/// The bits of `from` as a To; std::bit_cast for code that also runs on a device.
template <class To, class From>
TP_HOST_DEVICE To from_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace twinproof::numeric
