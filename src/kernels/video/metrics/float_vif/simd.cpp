// One pass for each scale, from samples to sums and the next level; only the levels are whole planes.
//
// A tile keeps a ring of rows of both pictures and their three products. The vertical filter does eight rows
// of a narrow strip at a time, so that it reads from L1. The taps' order is fixed and nothing may be fused,
// which leaves both filters bound by their 33 operations for each value at scale 0.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/float_vif/simd.cpp"
#include <hwy/foreach_target.h>

#include <optional>

#include "kernels/video/metrics/float_vif/resampling.h"
#include "kernels/video/simd/centred-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace centred;
using float_vif::Filter;
using float_vif::kScales;
using float_vif::kSumsPerScale;

#include "kernels/video/metrics/float_vif/formulas-inl.h"

constexpr Size kTile{240, 128};
static_assert(kTile.width < 1 << (31 - kLimbBits), "a row's limbs are added in 32 bits");

constexpr int kPictures = 2;
constexpr int kMoments = 5;
constexpr int kBatch = 8;

/// Room for the halo and the last vectors, in an odd number of cache lines: a strip then uses every set of
/// L1.
constexpr int kPitch = 25 * 16;
static_assert(kPitch >= kTile.width + 2 * float_vif::kLargestRadius + 6 * kLanes32);

struct Row {
  float of[kMoments][kPitch];  // as in Moments
};

/// Filters kVectors vectors in each of the first kCount planes of a Row; `at(k)` is what tap k reads of the
/// first.
template <int kCount, int kVectors, class At>
HWY_INLINE void filter_block(const Filter& filter, At at, float* HWY_RESTRICT to) {
  const auto offset = [](int i) { return i / kVectors * kPitch + i % kVectors * kLanes32; };
  Real sums[kCount * kVectors];
  HWY_UNROLL(16)
  for (int i = 0; i < kCount * kVectors; ++i) sums[i] = filter.taps[0] * load(at(0) + offset(i));
  for (int k = 1; k <= 2 * filter.radius; ++k) {
    const Real tap = filter.taps[k];
    const float* from = at(k);
    asm("" : "+r"(from));  // or GCC gives each of the loads an index of its own, and spills some
    HWY_UNROLL(16)
    for (int i = 0; i < kCount * kVectors; ++i) sums[i] = sums[i] + tap * load(from + offset(i));
  }
  HWY_UNROLL(16)
  for (int i = 0; i < kCount * kVectors; ++i) store(sums[i], to + offset(i));
}

void take_logarithms(float* values, int count) {
  constexpr int kVectors = 6;
  for (int x = 0; x < count; x += kVectors * kLanes32) {
    std::array<Real, kVectors> block;
    for (int i = 0; i < kVectors; ++i) block[i] = load(values + x + i * kLanes32);
    block = polynomial_log2(block);
    for (int i = 0; i < kVectors; ++i) store(block[i], values + x + i * kLanes32);
  }
}

/// What the pass over any scale is given.
struct Level {
  std::array<CentredPlane, kPictures> sources;
  float_vif::Channel channel;
  const Filter* filter = nullptr;
  bool is_summed = true;
  const Filter* next_filter = nullptr;  // null at the last scale
  std::array<float*, kPictures> next{};
};

class TilePass {
 public:
  TilePass(const Level& level, Rect tile)
      : level_(level),
        tile_(tile),
        radius_(level.filter->radius),
        span_(tile.width() + 2 * radius_),
        ring_rows_(kBatch + 2 * radius_),
        rows_(1 + kBatch + ring_rows_) {}

  void run(std::span<Sum> sums) {
    for (int y = tile_.top - radius_; y < tile_.top + radius_; ++y) read(y);
    for (int top = tile_.top; top < tile_.bottom; top += kBatch) {
      const int count = std::min(kBatch, tile_.bottom - top);
      for (int i = 0; i < count; ++i) read(top + radius_ + i);
      for (int i = 0; i < count + 2 * radius_; ++i) window_[i] = input(top - radius_ + i).of[0];
      if (level_.next_filter != nullptr) shrink(top, count);
      if (!level_.is_summed) continue;
      filter_columns<kMoments, 2>(*level_.filter, count, 1);
      for (int i = 0; i < count; ++i) {
        filter_row<kMoments, 2>(*level_.filter, i);
        sum_row(sums);
      }
    }
  }

 private:
  Row& result() { return rows_.data()[0]; }
  Row& vertical(int i) { return rows_.data()[1 + i]; }
  Row& input(int y) { return rows_.data()[1 + kBatch + (y + radius_) % ring_rows_]; }

  void read(int y) {
    auto& row = input(y).of;
    for (int picture = 0; picture < kPictures; ++picture) {
      read_row(level_.sources[picture], Border::kReflect, y, tile_.left - radius_, span_, row[picture]);
    }
    for (int i = 0, end = level_.is_summed ? span_ : 0; i < end; i += kLanes32) {
      const Real a = load(row[0] + i);
      const Real b = load(row[1] + i);
      store(a * a, row[2] + i);
      store(b * b, row[3] + i);
      store(a * b, row[4] + i);
    }
  }

  /// Makes `vertical(i)` for every `step`-th of the batch's first `count` rows.
  template <int kCount, int kVectors>
  void filter_columns(const Filter& filter, int count, int step) {
    for (int x = 0; x < span_; x += kVectors * kLanes32) {
      for (int i = 0; i < count; i += step) {
        const float* const* rows = &window_[i + radius_ - filter.radius];
        filter_block<kCount, kVectors>(filter, [&](int k) { return rows[k] + x; }, vertical(i).of[0] + x);
      }
    }
  }

  /// Makes `result()` from `vertical(i)`.
  template <int kCount, int kVectors>
  void filter_row(const Filter& filter, int i) {
    const float* from = vertical(i).of[0] + radius_ - filter.radius;
    for (int x = 0; x < tile_.width(); x += kVectors * kLanes32) {
      filter_block<kCount, kVectors>(filter, [&](int k) { return from + x + k; }, result().of[0] + x);
    }
  }

  /// An odd last row or column yields nothing.
  void shrink(int top, int count) {
    const ptrdiff_t next_width = level_.sources[0].plane.size.width / 2;
    filter_columns<kPictures, 4>(*level_.next_filter, count - 1, 2);
    for (int i = 0; i < count - 1; i += 2) {
      filter_row<kPictures, 4>(*level_.next_filter, i);
      for (int picture = 0; picture < kPictures; ++picture) {
        float* row = result().of[picture];
        for (int x = 0, end = tile_.width(); x < end; x += 2 * kLanes32) {
          store(evens(load(row + x), load(row + x + kLanes32)), row + x / 2);
        }
        std::copy_n(row, tile_.width() / 2,
                    level_.next[picture] + (top + i) / 2 * next_width + tile_.left / 2);
      }
    }
  }

  /// Each step has a loop of its own, in place: together they are too long a chain for the processor to
  /// overlap.
  void sum_row(std::span<Sum> sums) {
    const float_vif::Channel channel = level_.channel;
    const int width = tile_.width();
    auto& row = result().of;
    const auto get = [&](int i, int x) HWY_ATTR { return load(row[i] + x); };
    for (int x = 0; x < width; x += kLanes32) {
      const Fit variances = fit({get(0, x), get(1, x), get(2, x), get(3, x), get(4, x)}, channel);
      store(variances.reference, row[0] + x);
      store(variances.distorted, row[1] + x);
      store(variances.signal, row[2] + x);
      store(variances.residual, row[3] + x);
    }
    for (int x = 0; x < width; x += kLanes32) {
      const Information pixel = information({get(0, x), get(1, x), get(2, x), get(3, x)}, channel);
      store(pixel.kept, row[0] + x);
      store(pixel.flat, row[1] + x);
      store(pixel.reference, row[2] + x);
    }
    take_logarithms(row[0], width);
    take_logarithms(row[2], width);
    for (int i = 0; i < 3; ++i) store(Real(0.0F), row[i] + width);  // the lanes beyond the tile
    std::array<Integer, kSumsPerScale> totals = {0, 0, 0, 0};
    for (int x = 0; x < width; x += kLanes32) {
      const auto limbs = terms(get(0, x), get(1, x), get(2, x));
      for (int i = 0; i < kSumsPerScale; ++i) totals[i] = totals[i] + limbs[i];
    }
    for (int i = 0; i < kSumsPerScale; ++i) sums[i] += static_cast<Sum>(lane_sum(totals[i]));
  }

  const Level& level_;
  Rect tile_;
  int radius_;
  int span_;  // the tile's width with its halo
  int ring_rows_;
  AlignedBuffer<Row> rows_;
  std::array<const float*, kBatch + 2 * float_vif::kLargestRadius> window_{};  // the batch's inputs, top down
};

void resample(const float_vif::Resampling& resampling, const CentredPlane& source, Rect rows, float* to) {
  const float_vif::Axis& across = resampling.across;
  const float_vif::Axis& down = resampling.down;
  const int width = source.plane.size.width;
  std::vector<float> inputs(static_cast<size_t>(down.taps) * width);
  std::vector<float> result(across.pitch);
  for (int y = rows.top; y < rows.bottom; ++y) {
    for (int j = 0; j < down.taps; ++j) {
      read_row(source, Border::kReflect, down.indices[j * down.pitch + y], 0, width, &inputs[j * width]);
    }
    for (int x = 0; x < rows.width(); x += kLanes32) {
      Real sum = 0.0F;
      Real weights = 0.0F;
      for (int j = 0; j < down.taps; ++j) {
        for (int i = x; i < across.taps * across.pitch; i += across.pitch) {
          const Real weight = load(&across.weights[i]) * down.weights[j * down.pitch + y];
          sum = sum + look_up(&inputs[j * width], load(&across.indices[i])) * weight;
          weights = weights + weight;
        }
      }
      store(resampling.normalised ? sum / weights : sum, &result[x]);
    }
    std::copy_n(result.data(), rows.width(), to + ptrdiff_t{y} * rows.width());
  }
}

struct Pyramid {
  float_vif::Settings settings;
  std::optional<float_vif::Resampling> resampling;
  std::array<std::array<std::vector<float>, kPictures>, kScales> levels;  // the first only if resampled
};

void sum_frame(Pyramid& pyramid, const Frames& frames, std::span<Sum> sums) {
  const float_vif::Settings& settings = pyramid.settings;
  Level level{{CentredPlane::of(frames[0].reference[0], settings.format.depth),
               CentredPlane::of(frames[0].distorted[0], settings.format.depth)},
              settings.channel};
  if (pyramid.resampling) {
    sum_tiles(whole(settings.size), {settings.size.width, 32}, {}, [&](Rect rows, std::span<Sum> /*none*/) {
      for (int picture = 0; picture < kPictures; ++picture) {
        resample(*pyramid.resampling, level.sources[picture], rows, pyramid.levels[0][picture].data());
      }
    });
  }
  for (int scale = 0; scale < kScales; ++scale) {
    const Size size = float_vif::scale_size(settings.size, scale);
    const bool is_last = scale + 1 == kScales;
    for (int picture = 0; picture < kPictures; ++picture) {
      const std::vector<float>& stored = pyramid.levels[scale][picture];
      if (!stored.empty()) level.sources[picture] = CentredPlane::of(stored.data(), size);
      if (!is_last) level.next[picture] = pyramid.levels[scale + 1][picture].data();
    }
    level.filter = &settings.filters[scale];
    level.next_filter = is_last ? nullptr : &settings.filters[scale + 1];
    level.is_summed = scale > 0 || !settings.skip_scale0;
    sum_tiles(whole(size), kTile, sums.subspan(scale * kSumsPerScale, kSumsPerScale),
              [&](Rect tile, std::span<Sum> own) { TilePass(level, tile).run(own); });
  }
}

std::unique_ptr<HostKernel> make_float_vif(const float_vif::Settings& settings) {
  Pyramid pyramid{settings, {}, {}};
  if (settings.size != settings.format.size) pyramid.resampling.emplace(settings);
  for (int scale = pyramid.resampling ? 0 : 1; scale < kScales; ++scale) {
    for (auto& level : pyramid.levels[scale])
      level.resize(float_vif::scale_size(settings.size, scale).area());
  }
  return host_kernel(std::move(pyramid), sum_frame);
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_float_vif);

std::unique_ptr<HostKernel> float_vif::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_float_vif)(settings);
}

}  // namespace twinproof::video
#endif
