// A Product of plain matrices on a GPU. It moves aligned pairs of numbers, and keeps each operand in shared
// memory the way round that it lies in the device's, which needs more than some GPUs have.
#pragma once

#include "kernels/dnn/steps/product_tiles.h"

namespace twinproof::dnn {

/// Whether the numbers of an operand that is indexed by these lie in aligned pairs along `along`.
inline bool lies_in_pairs(const double* first, const Walk<2>& along, int in_along, const Walk<2>& across,
                          int in_across) {
  return reinterpret_cast<uintptr_t>(first) % gpu::kAlignment == 0 && along.is_one_loop() &&
         across.is_one_loop() && along.inner_stride(in_along) == 1 && along.count() % 2 == 0 &&
         across.has_even_strides(in_across);
}

inline bool has_pairs_along_terms(const Product& product, int operand) {
  return product.depth.inner_stride(operand) == 1;
}

inline bool is_paired(const Product& p) {
  const auto is_operand_paired = [&](int operand, const double* first, const Walk<2>& lines) {
    return has_pairs_along_terms(p, operand) ? lies_in_pairs(first, p.depth, operand, lines, 0)
                                             : lies_in_pairs(first, lines, 0, p.depth, operand);
  };
  return is_operand_paired(0, p.a, p.rows) && is_operand_paired(1, p.b, p.columns) &&
         lies_in_pairs(p.c, p.columns, 1, p.rows, 1) && p.block_stride % 2 == 0 &&
         p.batch.has_even_strides(0) && p.batch.has_even_strides(1) && p.batch.has_even_strides(2);
}

/// The arguments say, for a and for b, whether the pairs lie along the terms or else along the lines.
template <bool kATerms, bool kBTerms>
struct PairedProduct : ProductTiles {
  static constexpr int kTerms = 16;

  using Pair = std::array<double, 2>;

  TP_DEVICE static Pair load(const double* from) { return numeric::from_bits<Pair>(gpu::load_words(from)); }
  TP_DEVICE static void store(double* to, const Pair& pair) {
    gpu::store_words(to, numeric::from_bits<gpu::Words>(pair));
  }

  /// One thread's share of moving an operand's panels, each of which has kHeight runs of kWidth numbers.
  template <int kOperand, bool kAlongTerms>
  struct Fetcher {
    static constexpr int kWidth = kAlongTerms ? kTerms : kSide;
    static constexpr int kHeight = kAlongTerms ? kSide : kTerms;
    static constexpr int kPitch = kWidth + Block::kPadding;
    static constexpr int kRunsApart = kThreads / (kWidth / 2);
    static constexpr int kPairs = kHeight / kRunsApart;

    using Panel = double[kHeight][kPitch];

    int run;
    int place;
    int64_t pitch;
    const double* next;
    int lines_left;  // These two count from this thread's first pair.
    int terms_left;
    Pair held[kPairs] = {};

    TP_DEVICE Fetcher(int thread, const Product& product, const Tile& tile)
        : run(thread / (kWidth / 2)), place(thread % (kWidth / 2) * 2) {
      const Walk<2>& lines = kOperand == 0 ? product.rows : product.columns;
      const int64_t line = (kOperand == 0 ? tile.top : tile.left) + (kAlongTerms ? run : place);
      const int64_t term = tile.layer.first_term + (kAlongTerms ? place : run);
      pitch = kAlongTerms ? lines.inner_stride(0) : product.depth.inner_stride(kOperand);
      next = (kOperand == 0 ? tile.layer.a : tile.layer.b) +
             (kAlongTerms ? line * pitch + term : term * pitch + line);
      lines_left = static_cast<int>(lines.count() - line < kSide ? lines.count() - line : kSide);
      terms_left = static_cast<int>(tile.layer.end_term - term);
    }

    TP_DEVICE void fetch() {
      TP_UNROLL
      for (int i = 0; i < kPairs; ++i) {
        const bool exists = (kAlongTerms ? lines_left : terms_left) > i * kRunsApart &&
                            (kAlongTerms ? terms_left : lines_left) > 0;
        held[i] = exists ? load(next + pitch * i * kRunsApart) : Pair{padding(kOperand), padding(kOperand)};
      }
      next += kAlongTerms ? kTerms : kTerms * pitch;
      terms_left -= kTerms;
    }

    TP_DEVICE void put(Panel& panel) const {
      TP_UNROLL
      for (int i = 0; i < kPairs; ++i) store(&panel[run + i * kRunsApart][place], held[i]);
    }

    TP_DEVICE static Block::Operand from(const Panel& panel, int line, int term) {
      if constexpr (kAlongTerms) return {&panel[line][term], kPitch, 1};
      return {&panel[term][line], 1, kPitch};
    }
  };

  using A = Fetcher<0, kATerms>;
  using B = Fetcher<1, kBTerms>;

  struct alignas(gpu::kAlignment) Shared {
    A::Panel a[2];  // They are filled in turn.
    B::Panel b[2];
  };

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int thread = group.thread();
    const Tile tile = tile_of(group.index());
    A a(thread, product, tile);
    B b(thread, product, tile);
    Block block{thread % Block::kThreads};
    const auto move = [&](int turn) {
      a.put(shared.a[turn]);
      b.put(shared.b[turn]);
      a.fetch();
      b.fetch();
    };
    const auto factors = [&](int turn, int term) {
      return block.factors(A::from(shared.a[turn], block_top(thread), term),
                           B::from(shared.b[turn], block_left(thread), term));
    };
    a.fetch();
    b.fetch();
    move(0);
    group.barrier();
    Block::Factors now = factors(0, 0);
    const auto count = static_cast<int>(tile.layer.end_term - tile.layer.first_term);
    TP_ROLLED
    for (int first = 0, turn = 0; first < count; first += kTerms, turn ^= 1) {
      TP_UNROLL
      for (int term = Block::kTerms; term < kTerms; term += Block::kTerms) {
        const Block::Factors later = factors(turn, term);
        block.add_products(now);
        if (term == Block::kTerms) move(turn ^ 1);
        now = later;
      }
      // The barrier stands before a panel's last terms, so that the units have work while the next is read.
      if constexpr (!Block::kCopiesFactors) block.add_products(now);
      group.barrier();
      const Block::Factors later = factors(turn ^ 1, 0);
      if constexpr (Block::kCopiesFactors) block.add_products(now);
      now = later;
    }
    write(block, tile.layer.c, tile.top + block_top(thread), tile.left + block_left(thread));
  }

  TP_DEVICE void write(Block& block, double* c, int64_t top, int64_t left) const {
    const auto for_each_pair = [&](const auto& use) {
      TP_UNROLL
      for (int i = 0; i < Block::kOwn; ++i) {
        TP_UNROLL
        for (int j = 0; j < Block::kOwn; j += 2) {
          const int64_t row = top + block.row(i);
          const int64_t column = left + block.column(j);
          if (row < product.rows.count() && column < product.columns.count())
            use(c + row * product.rows.inner_stride(1) + column, block.sums[i][j], block.sums[i][j + 1]);
        }
      }
    };
    // No load waits for a store.
    if (product.adds) {
      for_each_pair([](const double* result, double& first, double& second) {
        const Pair so_far = load(result);
        first = so_far[0] + first;
        second = so_far[1] + second;
      });
    }
    for_each_pair([](double* result, double first, double second) { store(result, {first, second}); });
  }
};

}  // namespace twinproof::dnn
