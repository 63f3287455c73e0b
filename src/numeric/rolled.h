#pragma once

/// Keeps the next loop a loop. Device compilers unroll long chains of divisions, which takes them ten times
/// as long and gains nothing.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TP_ROLLED _Pragma("unroll 1")
#else
#define TP_ROLLED
#endif
