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
constexpr int64_t kRowPitch = kPanelDepth + 8;  // so that rows do not share cache sets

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

/// Where a register tile's sums start and end. With no `start`, they start at zero.
struct Sums {
  const double* start;
  int64_t pitch;
  std::array<double*, kRegisterRows> ends;
  bool adds;
};

/// With `kInRows`, a's lines lie kRowPitch apart, and otherwise side by side.
template <bool kInRows>
void add_to_register_tile(const double* a, const double* b, int64_t depth, const Sums& sums) {
  F64 tile[kRegisterRows][kRegisterVectors];
#pragma GCC unroll 6
  for (int i = 0; i < kRegisterRows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < kRegisterVectors; ++j) {
      tile[i][j] =
          sums.start == nullptr ? hn::Zero(f64) : hn::Load(f64, sums.start + i * sums.pitch + j * kLanes);
      __builtin_prefetch(sums.ends[i] + j * kLanes, 1);
    }
  }
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, a += kInRows ? 1 : kRegisterRows, b += kRegisterColumns) {
    for (int i = 0; i < kRegisterRows; ++i) {
      const F64 factor = hn::Set(f64, a[kInRows ? i * kRowPitch : i]);
      for (int j = 0; j < kRegisterVectors; ++j)
        tile[i][j] = fused(factor, hn::Load(f64, b + j * kLanes), tile[i][j]);
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kRegisterRows; ++i) {
    double* const row = sums.ends[i];
#pragma GCC unroll 4
    for (int j = 0; j < kRegisterVectors; ++j) {
      double* const to = row + j * kLanes;
      hn::StoreU(sums.adds ? hn::Add(hn::LoadU(f64, to), tile[i][j]) : tile[i][j], f64, to);
    }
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
  const double* row(int64_t line) const { return panel_.get() + line * kRowPitch; }

  void select(int64_t tile) {
    if (!panel_) panel_ = hwy::AllocateAligned<double>(per_tile_ * kRowPitch);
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

  /// For terms that are neighbours, which then need not be transposed.
  void copy_rows(const double* first_terms, int64_t depth) {
    constexpr int kAhead = 2;
    for (int64_t line = 0; line < numeric::round_up<int64_t>(count_, kStrip); ++line) {
      for (int k = 0; k < depth; k += kInCacheLine)
        __builtin_prefetch(first_terms + offsets_[line + kAhead][0] + k, 0, 2);
      const double* from = first_terms + offsets_[line][0];
      double* to = panel_.get() + line * kRowPitch;
      int64_t k = 0;
      for (; k + kLanes <= depth; k += kLanes) hn::Store(hn::LoadU(f64, from + k), f64, to + k);
      for (; k < depth; ++k) to[k] = from[k];
    }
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
    if (!sums_) sums_ = hwy::AllocateAligned<double>(rows_.per_tile() * pitch());
    // An empty block has one panel too, whose sums are zero.
    for (int64_t first = layer.first_term;; first += kPanelDepth) {
      const int64_t depth = gather_panels(layer, first);
      const bool is_last = first + kPanelDepth >= layer.end_term;
      for (int64_t j = 0; j < columns_.count(); j += kRegisterColumns) {
        for (int64_t i = 0; i < rows_.count(); i += kRegisterRows)
          add_panel(i, j, depth, first == layer.first_term, is_last ? layer.c : nullptr);
      }
      if (is_last) return;
    }
  }

 private:
  int64_t pitch() const { return columns_.per_tile() + kLanes; }  // so that rows do not share cache sets

  /// For the register tile at (top, left). After the last panel, its sums go to `c`.
  void add_panel(int64_t top, int64_t left, int64_t depth, bool is_first, double* c) {
    const int64_t height = std::min<int64_t>(kRegisterRows, rows_.count() - top);
    const int64_t width = std::min<int64_t>(kRegisterColumns, columns_.count() - left);
    const bool is_direct =
        c != nullptr && columns_.is_result_run() && height == kRegisterRows && width == kRegisterColumns;
    double* const waiting = &sums_[top * pitch() + left];
    Sums sums{is_first ? nullptr : waiting, pitch(), {}, is_direct && product_.adds};
    for (int i = 0; i < kRegisterRows; ++i)
      sums.ends[i] =
          is_direct ? c + rows_.result_offset(top + i) + columns_.result_offset(left) : waiting + i * pitch();
    if (is_in_rows_) {
      add_to_register_tile<true>(rows_.row(top), columns_.strip(left), depth, sums);
    } else {
      add_to_register_tile<false>(rows_.strip(top), columns_.strip(left), depth, sums);
    }
    for (int64_t i = 0; i < height && c != nullptr && !is_direct; ++i) {
      for (int64_t j = 0; j < width; ++j)
        product_.put(c[rows_.result_offset(top + i) + columns_.result_offset(left + j)], sums.ends[i][j]);
    }
  }

  int64_t gather_panels(const Product::Layer& layer, int64_t first) {
    int64_t in_a[kPanelDepth];
    int64_t in_b[kPanelDepth];
    int64_t depth = 0;
    is_in_rows_ = true;
    product_.depth.visit(first, std::min(first + kPanelDepth, layer.end_term), [&](const Offsets<2>& at) {
      in_a[depth] = at[0];
      is_in_rows_ = is_in_rows_ && at[0] == in_a[0] + depth;
      in_b[depth++] = at[1];
    });
    if (depth == 0) return 0;
    if (is_in_rows_) {
      rows_.copy_rows(layer.a + in_a[0], depth);
    } else {
      rows_.gather(layer.a, in_a, depth);
    }
    columns_.gather(layer.b, in_b, depth);
    return depth;
  }

  const Product& product_;
  Lines<kRegisterRows> rows_;
  Lines<kRegisterColumns> columns_;
  bool is_in_rows_ = false;  // This is how the panel of a is laid out.
  hwy::AlignedFreeUniquePtr<double[]> sums_;
};

void multiply_on_target(const Product& product) {
  const int64_t threads = tbb::this_task_arena::max_concurrency();
  int64_t rows = kMostRows;
  while (rows > kLeastRows && threads > 1 && TileWorker(product, rows).tasks() < 2 * threads) rows /= 2;
  tbb::enumerable_thread_specific<TileWorker> workers(std::cref(product), rows);
  tbb::parallel_for(
      int64_t{0}, workers.local().tasks(), [&](int64_t task) { workers.local().run(task); },
      tbb::simple_partitioner());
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
