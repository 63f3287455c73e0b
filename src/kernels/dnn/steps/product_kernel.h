// A Product of any strides on a GPU. Eight terms at a time pass through shared memory while the next eight
// are on their way, so each loaded number serves 128 multiply-adds.
#pragma once

#include "kernels/dnn/steps/product_tiles.h"

namespace twinproof::dnn {

struct TiledProduct : ProductTiles {
  static constexpr int kTerms = 8;
  static constexpr int kHalfRing = kThreads / 2;
  static constexpr int kPitch = kSide + Block::kPadding;

  using Panel = double[kTerms][kPitch];

  struct Shared {
    Panel panels[2][2];           // in turn, for a and for b
    Offsets<2> lines[2 * kSide];  // of the rows, then of the columns
    Offsets<2> terms[kThreads];   // a ring, whose halves are filled in turn
  };

  /// One thread's share of moving an operand into its panels: two terms of two lines. Neighbouring threads
  /// then never meet at a bank of shared memory.
  struct Fetcher {
    static constexpr int kTermsApart = kTerms / 2;
    static constexpr int kLinesApart = kSide / 2;

    int operand;
    int term;
    int line;
    const double* lines[2];  // NOLINT(modernize-use-default-member-init): it depends on the arguments
    int64_t terms[2] = {};
    double held[2][2] = {};

    /// Neighbouring threads take whichever lie closer in memory, terms or lines.
    TP_DEVICE Fetcher(int which, int thread, bool along_terms, const double* matrix,
                      const Offsets<2>* offsets)
        : operand(which),
          term(along_terms ? thread % kTermsApart : thread / kLinesApart),
          line(along_terms ? thread / kTermsApart : thread % kLinesApart),
          lines{matrix + offsets[line][0], matrix + offsets[line + kLinesApart][0]} {}

    TP_DEVICE void aim(const Offsets<2>* offsets) {
      TP_UNROLL
      for (int k = 0; k < 2; ++k) terms[k] = offsets[term + k * kTermsApart][operand];
    }

    TP_DEVICE void fetch(int count) {
      TP_UNROLL
      for (int k = 0; k < 2; ++k) {
        TP_UNROLL
        for (int i = 0; i < 2; ++i)
          held[k][i] = term + k * kTermsApart < count ? lines[i][terms[k]] : padding(operand);
      }
    }

    TP_DEVICE void put(Panel& panel) const {
      TP_UNROLL
      for (int k = 0; k < 2; ++k) {
        TP_UNROLL
        for (int i = 0; i < 2; ++i) panel[term + k * kTermsApart][line + i * kLinesApart] = held[k][i];
      }
    }
  };

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int thread = group.thread();
    const Tile tile = tile_of(group.index());
    const Product::Layer& layer = tile.layer;
    shared.lines[thread] = thread < kSide ? clamped(product.rows, tile.top + thread)
                                          : clamped(product.columns, tile.left + thread - kSide);
    shared.terms[thread] = clamped(product.depth, layer.first_term + thread);
    group.barrier();

    Fetcher a(0, thread, is_closer(product.depth.inner_stride(0), product.rows), layer.a, shared.lines);
    Fetcher b(1, thread, is_closer(product.depth.inner_stride(1), product.columns), layer.b,
              shared.lines + kSide);
    Block block{thread % Block::kThreads};
    const int top = block_top(thread);
    const int left = block_left(thread);
    const int count = static_cast<int>(layer.end_term - layer.first_term);
    const auto aim = [&](unsigned first) {
      a.aim(shared.terms + first % kThreads);
      b.aim(shared.terms + first % kThreads);
    };
    const auto fetch = [&](int first) {
      a.fetch(count - first);
      b.fetch(count - first);
    };
    const auto put = [&](int turn) {
      a.put(shared.panels[turn][0]);
      b.put(shared.panels[turn][1]);
    };
    const auto factors = [&](int turn, int k) {
      return block.factors({&shared.panels[turn][0][k][top], 1, kPitch},
                           {&shared.panels[turn][1][k][left], 1, kPitch});
    };
    aim(0);
    fetch(0);
    put(0);
    aim(kTerms);
    fetch(kTerms);
    group.barrier();
    // The barrier stands between a panel's two halves, so that the units have work while the next is read.
    Block::Factors early = factors(0, 0);
    for (int first = 0, turn = 0; first < count;) {
      const int end = first + kHalfRing < count ? first + kHalfRing : count;
      if (first > 0 && thread < kHalfRing) {
        const int term = first + kHalfRing + thread;
        shared.terms[term % kThreads] = clamped(product.depth, layer.first_term + term);
      }
      TP_ROLLED
      for (; first < end; first += kTerms, turn ^= 1) {
        const Block::Factors late = factors(turn, Block::kTerms);
        aim(first + 2 * kTerms);
        block.add_products(early);
        if constexpr (!Block::kCopiesFactors) block.add_products(late);
        put(turn ^ 1);
        fetch(first + 2 * kTerms);
        group.barrier();
        early = factors(turn ^ 1, 0);
        if constexpr (Block::kCopiesFactors) block.add_products(late);
      }
    }
    write(block, layer.c, shared.lines + top, product.rows.count() - tile.top - top,
          shared.lines + kSide + left, product.columns.count() - tile.left - left);
  }

  TP_DEVICE static Offsets<2> clamped(const Walk<2>& walk, int64_t point) {
    return walk.at(point < walk.count() ? point : walk.count() - 1);
  }

  TP_DEVICE static bool is_closer(int64_t term_stride, const Walk<2>& lines) {
    return numeric::magnitude(term_stride) < numeric::magnitude(lines.inner_stride(0));
  }

  TP_DEVICE void write(const Block& block, double* c, const Offsets<2>* rows, int64_t row_count,
                       const Offsets<2>* columns, int64_t column_count) const {
    TP_UNROLL
    for (int i = 0; i < Block::kOwn; ++i) {
      TP_UNROLL
      for (int j = 0; j < Block::kOwn; ++j) {
        if (block.row(i) < row_count && block.column(j) < column_count)
          product.put(c[rows[block.row(i)][1] + columns[block.column(j)][1]], block.sums[i][j]);
      }
    }
  }
};

}  // namespace twinproof::dnn
