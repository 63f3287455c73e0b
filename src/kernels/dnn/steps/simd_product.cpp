// A task is one tile of one layer. It gathers panels of both operands into the order in which a register tile
// reads them, so the arithmetic never sees a stride. A sum waits in the task's buffer between panels, which
// keeps it one chain.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dnn/steps/simd_product.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <vector>

#include "kernels/dnn/steps/product.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::dnn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> f64;
using F64 = hn::Vec<decltype(f64)>;

constexpr int kLanes = hn::MaxLanes(f64);
constexpr int kRegisterRows = 6;
constexpr int kRegisterVectors = kLanes == 8 ? 4 : 2;  // AVX-512 has 32 registers
constexpr int kRegisterColumns = kRegisterVectors * kLanes;

/// The larger a tile, the less is gathered for each multiply-add, until its sums leave the second-level
/// cache.
constexpr int64_t kMostRows = 384;
constexpr int64_t kMostColumns = 256;
constexpr int64_t kLeastRows = 48;
constexpr int64_t kPanelDepth = 128;

HWY_INLINE F64 fused(F64 a, F64 b, F64 c) {
#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_EMU128  // whose MulAdd rounds twice
  HWY_ALIGN double lanes[3][kLanes];
  hn::Store(a, f64, lanes[0]);
  hn::Store(b, f64, lanes[1]);
  hn::Store(c, f64, lanes[2]);
  for (int i = 0; i < kLanes; ++i) lanes[0][i] = __builtin_fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::Load(f64, lanes[0]);
#else
  return hn::MulAdd(a, b, c);
#endif
}

void add_to_register_tile(const double* a, const double* b, int64_t depth, double* sums, int64_t pitch,
                          bool is_first) {
  F64 tile[kRegisterRows][kRegisterVectors];
  for (int i = 0; i < kRegisterRows; ++i) {
    for (int j = 0; j < kRegisterVectors; ++j)
      tile[i][j] = is_first ? hn::Zero(f64) : hn::Load(f64, sums + i * pitch + j * kLanes);
  }
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, a += kRegisterRows, b += kRegisterColumns) {
    for (int i = 0; i < kRegisterRows; ++i) {
      const F64 factor = hn::Set(f64, a[i]);
      for (int j = 0; j < kRegisterVectors; ++j)
        tile[i][j] = fused(factor, hn::Load(f64, b + j * kLanes), tile[i][j]);
    }
  }
  for (int i = 0; i < kRegisterRows; ++i) {
    for (int j = 0; j < kRegisterVectors; ++j) hn::Store(tile[i][j], f64, sums + i * pitch + j * kLanes);
  }
}

/// The rows, or the columns, of a tile, in strips of kStrip. The last line repeats to fill its strip.
template <int kStrip>
class Lines {
 public:
  /// Tiles of one size share the lines evenly.
  Lines(const Walk<2>& walk, int64_t most)
      : walk_(walk),
        per_tile_(numeric::round_up<int64_t>(
            numeric::ceil_div(walk.count(), numeric::ceil_div(walk.count(), most)), kStrip)) {}

  int64_t tiles() const { return numeric::ceil_div(walk_.count(), per_tile_); }
  int64_t per_tile() const { return per_tile_; }
  int64_t count() const { return count_; }
  bool is_result_run() const { return is_result_run_; }
  int64_t result_offset(int64_t line) const { return offsets_[line][1]; }
  const double* strip(int64_t first_line) const { return panel_.get() + first_line * kPanelDepth; }

  void select(int64_t tile) {
    if (!panel_) panel_ = hwy::AllocateAligned<double>(per_tile_ * kPanelDepth);
    count_ = std::min(per_tile_, walk_.count() - tile * per_tile_);
    offsets_.clear();
    walk_.visit(tile * per_tile_, tile * per_tile_ + count_,
                [&](const Offsets<2>& at) { offsets_.push_back(at); });
    is_run_ = is_result_run_ = true;
    for (int64_t i = 1; i < count_; ++i) {
      is_run_ = is_run_ && offsets_[i][0] == offsets_[0][0] + i;
      is_result_run_ = is_result_run_ && offsets_[i][1] == offsets_[0][1] + i;
    }
    offsets_.resize(per_tile_ + kStrip, offsets_.back());
  }

  void gather(const double* matrix, const int64_t* terms, int64_t depth) {
    const int64_t whole = is_run_ ? count_ / kStrip * kStrip : 0;
    for (int64_t k = 0; k < depth && whole > 0; ++k) {
      const double* from = matrix + offsets_[0][0] + terms[k];
      const int64_t ahead = terms[std::min(k + 2, depth - 1)] - terms[k];
      for (int64_t first = 0; first < whole; first += kStrip) {
        for (int i = 0; i < kStrip; i += kInCacheLine) __builtin_prefetch(from + ahead + first + i);
        hwy::CopyBytes<kStrip * sizeof(double)>(from + first,
                                                panel_.get() + first * kPanelDepth + k * kStrip);
      }
    }
    for (int64_t first = whole; first < count_; first += kStrip) gather_strip(matrix, terms, depth, first);
  }

 private:
  static constexpr int kInCacheLine = 8;

  /// A cache line's worth of terms at a time, since those often lie together while lines share cache sets.
  void gather_strip(const double* matrix, const int64_t* terms, int64_t depth, int64_t first) {
    double* HWY_RESTRICT to = panel_.get() + first * kPanelDepth;
    const Offsets<2>* lines = &offsets_[first];
    bool is_run = true;
    for (int i = 1; i < kStrip; ++i) is_run = is_run && lines[i][0] == lines[0][0] + i;
    int64_t k = 0;
    for (; is_run && k < depth; ++k)
      hwy::CopyBytes<kStrip * sizeof(double)>(matrix + lines[0][0] + terms[k], to + k * kStrip);
    for (; k + kInCacheLine <= depth; k += kInCacheLine) {
      int64_t at[kInCacheLine];
      std::copy_n(terms + k, kInCacheLine, at);
      for (int i = 0; i < kStrip; ++i) {
        const double* line = matrix + lines[i][0];
        __builtin_prefetch(matrix + lines[i + kStrip][0] + at[0], 0, 2);
#pragma GCC unroll 8
        for (int j = 0; j < kInCacheLine; ++j) to[(k + j) * kStrip + i] = line[at[j]];
      }
    }
    for (; k < depth; ++k) {
      for (int i = 0; i < kStrip; ++i) to[k * kStrip + i] = matrix[lines[i][0] + terms[k]];
    }
  }

  const Walk<2>& walk_;
  int64_t per_tile_;
  int64_t count_ = 0;
  bool is_run_ = false;  // The lines are neighbours in the operand.
  bool is_result_run_ = false;
  std::vector<Offsets<2>> offsets_;
  hwy::AlignedFreeUniquePtr<double[]> panel_;
};

/// One thread's buffers.
class TileWorker {
 public:
  TileWorker(const Product& product, int64_t most_rows)
      : product_(product), rows_(product.rows, most_rows), columns_(product.columns, kMostColumns) {}

  int64_t tasks() const { return product_.layers() * rows_.tiles() * columns_.tiles(); }

  void run(int64_t task) {
    const Product::Layer layer = product_.layer(task / columns_.tiles() / rows_.tiles());
    rows_.select(task / columns_.tiles() % rows_.tiles());
    columns_.select(task % columns_.tiles());
    const int64_t pitch = columns_.per_tile() + kLanes;  // so that rows do not share cache sets
    if (!sums_) sums_ = hwy::AllocateAligned<double>(rows_.per_tile() * pitch);
    if (layer.first_term >= layer.end_term) std::fill_n(sums_.get(), rows_.per_tile() * pitch, 0.0);
    for (int64_t first = layer.first_term; first < layer.end_term; first += kPanelDepth) {
      const int64_t depth = gather_panels(layer, first);
      for (int64_t j = 0; j < columns_.count(); j += kRegisterColumns) {
        for (int64_t i = 0; i < rows_.count(); i += kRegisterRows)
          add_to_register_tile(rows_.strip(i), columns_.strip(j), depth, &sums_[i * pitch + j], pitch,
                               first == layer.first_term);
      }
    }
    for (int64_t i = 0; i < rows_.count(); ++i)
      write_row(&sums_[i * pitch], layer.c + rows_.result_offset(i));
  }

 private:
  void write_row(const double* sums, double* row) const {
    int64_t j = 0;
    for (; columns_.is_result_run() && j + kLanes <= columns_.count(); j += kLanes) {
      double* to = row + columns_.result_offset(0) + j;
      const F64 sum = hn::Load(f64, sums + j);
      hn::StoreU(product_.adds ? hn::Add(hn::LoadU(f64, to), sum) : sum, f64, to);
    }
    for (; j < columns_.count(); ++j) product_.put(row[columns_.result_offset(j)], sums[j]);
  }

  int64_t gather_panels(const Product::Layer& layer, int64_t first) {
    int64_t in_a[kPanelDepth];
    int64_t in_b[kPanelDepth];
    int64_t depth = 0;
    product_.depth.visit(first, std::min(first + kPanelDepth, layer.end_term), [&](const Offsets<2>& at) {
      in_a[depth] = at[0];
      in_b[depth++] = at[1];
    });
    rows_.gather(layer.a, in_a, depth);
    columns_.gather(layer.b, in_b, depth);
    return depth;
  }

  const Product& product_;
  Lines<kRegisterRows> rows_;
  Lines<kRegisterColumns> columns_;
  hwy::AlignedFreeUniquePtr<double[]> sums_;
};

void multiply_on_target(const Product& product) {
  const int64_t threads = tbb::this_task_arena::max_concurrency();
  int64_t rows = kMostRows;
  while (rows > kLeastRows && threads > 1 && TileWorker(product, rows).tasks() < 2 * threads) rows /= 2;
  tbb::enumerable_thread_specific<TileWorker> workers(std::cref(product), rows);
  tbb::parallel_for(int64_t{0}, workers.local().tasks(), [&](int64_t task) { workers.local().run(task); });
}

}  // namespace
}  // namespace twinproof::dnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::dnn {

HWY_EXPORT(multiply_on_target);

void multiply_in_tiles(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_on_target)(product); }

}  // namespace twinproof::dnn
#endif
