// The dialect's step of a matrix product in fp64, which some devices have units for.
#pragma once

#include "kernels/gpu/dialect/dialect.h"

// NVIDIA does not promise the order of these units' sums, so a module tries them before it is used. A kernel
// must keep the sums in registers: one that CUDA 13.0 had given only 32, under HIP's launch bounds, got wrong
// ones.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(TWINPROOF_HIP)
#define TWINPROOF_MATRIX_UNITS
#endif

namespace twinproof::gpu {

/// One thread's part of 64 × 32 sums, which 32 neighbouring threads of a group hold together. All of them
/// make each call.
struct MatrixBlock {
  static constexpr int kThreads = 32;
  static constexpr int kRows = 64;
  static constexpr int kColumns = 32;
  static constexpr int kTerms = 4;
  static constexpr int kOwn = 8;  // a thread's rows, and its columns

  /// With a pitch of so many more than a multiple of 16, no two threads meet at a bank of shared memory.
  static constexpr int kPadding = 4;

  /// Its lines are a's rows, or b's columns.
  struct Operand {
    const double* first;
    int line_stride;
    int term_stride;

    TP_DEVICE double at(int line, int term) const { return first[line * line_stride + term * term_stride]; }
  };

  int lane;  // of the 32
  double sums[kOwn][kOwn] = {};

  TP_DEVICE int row(int i) const { return 8 * i + lane / 4; }
  TP_DEVICE int column(int j) const { return j / 2 * 8 + lane % 4 * 2 + j % 2; }

#ifdef TWINPROOF_MATRIX_UNITS
  /// Whether Factors are a copy, so that their memory may change before they are used.
  static constexpr bool kCopiesFactors = true;

  struct Factors {
    double a[kOwn];
    double b[kOwn / 2];
  };

  TP_DEVICE Factors factors(const Operand& a, const Operand& b) const {
    Factors copy;
    TP_UNROLL
    for (int i = 0; i < kOwn; ++i) copy.a[i] = a.at(lane / 4 + 8 * i, lane % 4);
    TP_UNROLL
    for (int j = 0; j < kOwn / 2; ++j) copy.b[j] = b.at(lane / 4 + 8 * j, lane % 4);
    return copy;
  }
#else
  static constexpr bool kCopiesFactors = false;

  struct Factors {
    Operand a;
    Operand b;
  };

  TP_DEVICE static Factors factors(const Operand& a, const Operand& b) { return {a, b}; }
#endif

  /// sum = fma(a.at(row, k), b.at(column, k), sum) for k from 0 to 3.
  TP_DEVICE void add_products(const Factors& f) {
#ifdef TWINPROOF_MATRIX_UNITS
    TP_UNROLL
    for (int i = 0; i < kOwn; i += 2) {
      TP_UNROLL
      for (int j = 0; j < kOwn; j += 2) {
        asm volatile(
            "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, "
            "%3};"
            : "+d"(sums[i][j]), "+d"(sums[i][j + 1]), "+d"(sums[i + 1][j]), "+d"(sums[i + 1][j + 1])
            : "d"(f.a[i]), "d"(f.a[i + 1]), "d"(f.b[j / 2]));
      }
    }
#else
    TP_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      TP_UNROLL
      for (int i = 0; i < kOwn; ++i) {
        TP_UNROLL
        for (int j = 0; j < kOwn; ++j)
          sums[i][j] = __builtin_fma(f.a.at(row(i), k), f.b.at(column(j), k), sums[i][j]);
      }
    }
#endif
  }
};

}  // namespace twinproof::gpu
