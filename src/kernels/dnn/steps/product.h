// The matrix product that matmul, convolution and attention all come down to.
#pragma once

#include "kernels/dnn/steps/walk.h"

namespace twinproof::dnn {

/// c[batch, row, column] = Σ a[batch, row, k] · b[batch, k, column], where each index is a loop nest of its
/// own. The terms are cut into blocks. A block's sum is one chain of fused multiply-adds in order from +0,
/// and goes to a copy of c of its own; a reduction then adds the copies.
struct Product {
  static constexpr int64_t kBlock = 4096;

  const double* a;
  const double* b;
  double* c;
  Walk<3> batch;    // a, b, c
  Walk<2> rows;     // a, c
  Walk<2> columns;  // b, c
  Walk<2> depth;    // a, b
  int64_t blocks = 1;
  int64_t block_stride = 0;
  /// Each sum is added to what c holds. There is then one block.
  bool adds = false;

  /// One block of one matrix of the batch.
  struct Layer {
    const double* a;
    const double* b;
    double* c;
    int64_t first_term;
    int64_t end_term;  // not above first_term if the block is empty
  };

  TP_HOST_DEVICE void put(double& result, double sum) const { result = adds ? result + sum : sum; }
  TP_HOST_DEVICE int64_t layers() const { return batch.count() * blocks; }

  TP_HOST_DEVICE Layer layer(int64_t number) const {
    const int64_t block = number % blocks;
    const Offsets<3> at = batch.at(number / blocks);
    const int64_t end = (block + 1) * kBlock;
    return {a + at[0], b + at[1], c + at[2] + block * block_stride, block * kBlock,
            end < depth.count() ? end : depth.count()};
  }
};

/// A Product, one sum at a time: its definition.
struct PlainProduct {
  Walk<1> walk;
  Product product;

  explicit PlainProduct(const Product& whole) : product(whole) {
    walk.then(whole.layers() * whole.rows.count() * whole.columns.count(), {1});
  }

  TP_HOST_DEVICE void operator()(const Offsets<1>& at) const {
    const int64_t line = at[0] / product.columns.count();
    const Offsets<2> column = product.columns.at(at[0] % product.columns.count());
    const Offsets<2> row = product.rows.at(line % product.rows.count());
    const Product::Layer layer = product.layer(line / product.rows.count());
    double sum = 0;
    product.depth.visit(layer.first_term, layer.end_term, [&](const Offsets<2>& k) {
      sum = __builtin_fma(layer.a[row[0] + k[0]], layer.b[column[0] + k[1]], sum);
    });
    product.put(layer.c[row[1] + column[1]], sum);
  }
};

/// The same bits, on vectors and threads.
void multiply_in_tiles(const Product& product);

}  // namespace twinproof::dnn
