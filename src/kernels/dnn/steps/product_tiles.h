// How both GPU kernels for a Product share it out: a group sums a 128 × 128 tile of one layer, 8 × 8 in each
// thread's registers.
#pragma once

#include "kernels/dnn/steps/product.h"
#include "kernels/gpu/dialect/matrix.h"

namespace twinproof::dnn {

struct ProductTiles {
  static constexpr int kThreads = 256;
  static constexpr bool kUsesDouble = true;
  static constexpr int kSide = 128;

  using Block = gpu::MatrixBlock;

  struct Tile {
    int64_t top;
    int64_t left;
    Product::Layer layer;
  };

  Product product;

  int groups() const { return static_cast<int>(product.layers() * tiles_down() * tiles_across()); }

  TP_HOST_DEVICE int64_t tiles_down() const {
    return numeric::ceil_div(product.rows.count(), int64_t{kSide});
  }
  TP_HOST_DEVICE int64_t tiles_across() const {
    return numeric::ceil_div(product.columns.count(), int64_t{kSide});
  }

  /// Groups that run together lie in a band of tiles, so that the cache serves most of their operands.
  TP_DEVICE Tile tile_of(int group) const {
    constexpr int kBand = 12;
    const auto down = static_cast<int>(tiles_down());
    const auto across = static_cast<int>(tiles_across());
    const int tile = group % (down * across);
    const int band = tile / across / kBand * kBand;
    const int height = down - band < kBand ? down - band : kBand;
    const int in_band = tile - band * across;
    return {int64_t{band + in_band % height} * kSide, int64_t{in_band / height} * kSide,
            product.layer(group / (down * across))};
  }

  /// These give the place of a thread's Block in the tile.
  TP_DEVICE static int block_top(int thread) { return thread / Block::kThreads % 2 * Block::kRows; }
  TP_DEVICE static int block_left(int thread) { return thread / Block::kThreads / 2 * Block::kColumns; }

  /// Past the last term a is −0 and b is +0: adding −0 changes no sum, not even a zero's sign.
  TP_DEVICE static double padding(int operand) { return operand == 0 ? -0.0 : 0.0; }
};

}  // namespace twinproof::dnn
