// A Product on a GPU. A group sums a 128 × 128 tile of one layer, 8 × 8 in each thread's registers. Eight
// terms at a time pass through shared memory while the next eight are on their way, so each loaded number
// serves 128 multiply-adds, and the bound is the fp64 units.
#pragma once

#include "dnn/ops/matmul/product.h"
#include "gpu/dialect.h"

namespace twinproof::dnn {

struct TiledProduct {
  static constexpr int kThreads = 256;
  static constexpr bool kUsesDouble = true;
  static constexpr int kSide = 128;
  static constexpr int kTerms = 8;
  static constexpr int kOwn = 8;      // a thread's rows, and its columns: pairs, 32 apart
  static constexpr int kFetched = 4;  // by a thread, from each operand, for each panel

  struct alignas(16) Pair {
    double of[2];
  };
  /// The extra pair spreads a column over the banks.
  using Panel = Pair[kTerms][kSide / 2 + 1];

  struct Shared {
    Panel panels[2][2];           // in turn, for a and for b
    Offsets<2> lines[2 * kSide];  // of the rows, then of the columns
    Offsets<2> terms[kThreads];
  };

  /// One thread's share of moving an operand into its panels.
  struct Fetcher {
    int term;
    int first_line;
    const double* lines[kFetched];
    double held[kFetched];

    /// Neighbouring threads take whichever lie closer in memory, terms or lines.
    TP_DEVICE Fetcher(int thread, bool along_terms, const double* matrix, const Offsets<2>* offsets)
        : term(along_terms ? thread % kTerms : thread / 32),
          first_line(along_terms ? thread / kTerms : thread % 32) {
      TP_UNROLL
      for (int i = 0; i < kFetched; ++i) lines[i] = matrix + offsets[first_line + 32 * i][0];
    }

    /// Past the last term a is −0 and b is +0: adding −0 changes no sum, not even a zero's sign.
    TP_DEVICE void fetch(const Offsets<2>* terms, int count, int operand) {
      const int64_t offset = terms[term][operand];
      TP_UNROLL
      for (int i = 0; i < kFetched; ++i)
        held[i] = term < count ? lines[i][offset] : operand == 0 ? -0.0 : 0.0;
    }

    TP_DEVICE void put(Panel& panel) const {
      TP_UNROLL
      for (int i = 0; i < kFetched; ++i) panel[term][first_line / 2 + 16 * i].of[first_line % 2] = held[i];
    }
  };

  Product product;

  TP_HOST_DEVICE int64_t tiles_down() const {
    return numeric::ceil_div(product.rows.count(), int64_t{kSide});
  }
  TP_HOST_DEVICE int64_t tiles_across() const {
    return numeric::ceil_div(product.columns.count(), int64_t{kSide});
  }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int thread = group.thread();
    const int64_t top = group.index() % tiles_down() * kSide;
    const int64_t left = group.index() / tiles_down() % tiles_across() * kSide;
    const Product::Layer layer = product.layer(group.index() / tiles_down() / tiles_across());
    shared.lines[thread] = thread < kSide ? clamped(product.rows, top + thread)
                                          : clamped(product.columns, left + thread - kSide);
    group.barrier();

    Fetcher a(thread, is_closer(product.depth.inner_stride(0), product.rows), layer.a, shared.lines);
    Fetcher b(thread, is_closer(product.depth.inner_stride(1), product.columns), layer.b,
              shared.lines + kSide);
    double sums[kOwn][kOwn] = {};
    int turn = 0;
    for (int64_t first = layer.first_term; first < layer.end_term; first += kThreads) {
      const int count =
          static_cast<int>(layer.end_term - first < kThreads ? layer.end_term - first : kThreads);
      shared.terms[thread] = clamped(product.depth, first + thread);
      group.barrier();
      a.fetch(shared.terms, count, 0);
      b.fetch(shared.terms, count, 1);
      for (int next = kTerms; next - kTerms < count; next += kTerms, turn ^= 1) {
        a.put(shared.panels[turn][0]);
        b.put(shared.panels[turn][1]);
        group.barrier();
        if (next < count) {
          a.fetch(shared.terms + next, count - next, 0);
          b.fetch(shared.terms + next, count - next, 1);
        }
        accumulate(thread, shared.panels[turn][0], shared.panels[turn][1], sums);
      }
    }
    write(thread, shared, layer.c, product.rows.count() - top, product.columns.count() - left, sums);
  }

  TP_DEVICE static Offsets<2> clamped(const Walk<2>& walk, int64_t point) {
    return walk.at(point < walk.count() ? point : walk.count() - 1);
  }

  TP_DEVICE static bool is_closer(int64_t term_stride, const Walk<2>& lines) {
    return numeric::magnitude(term_stride) < numeric::magnitude(lines.inner_stride(0));
  }

  TP_DEVICE static void accumulate(int thread, const Panel& a, const Panel& b, double (&sums)[kOwn][kOwn]) {
    TP_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      Pair rows[kOwn / 2];
      Pair columns[kOwn / 2];
      TP_UNROLL
      for (int i = 0; i < kOwn / 2; ++i) {
        rows[i] = a[k][thread / 16 + 16 * i];
        columns[i] = b[k][thread % 16 + 16 * i];
      }
      TP_UNROLL
      for (int i = 0; i < kOwn; ++i) {
        TP_UNROLL
        for (int j = 0; j < kOwn; ++j)
          sums[i][j] = __builtin_fma(rows[i / 2].of[i % 2], columns[j / 2].of[j % 2], sums[i][j]);
      }
    }
  }

  TP_DEVICE static void write(int thread, const Shared& shared, double* c, int64_t rows, int64_t columns,
                              const double (&sums)[kOwn][kOwn]) {
    TP_UNROLL
    for (int i = 0; i < kOwn; ++i) {
      const int row = thread / 16 * 2 + i / 2 * 32 + i % 2;
      TP_UNROLL
      for (int j = 0; j < kOwn; ++j) {
        const int column = thread % 16 * 2 + j / 2 * 32 + j % 2;
        if (row < rows && column < columns)
          c[shared.lines[row][1] + shared.lines[kSide + column][1]] = sums[i][j];
      }
    }
  }
};

}  // namespace twinproof::dnn
