// A tile's samples are converted once, with their halo, into a buffer that stays in L2. From there come the
// terms, four rows at a time, and the tile's part of the next level. Only the levels reach memory.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/float_ssim/simd.cpp"
#include <hwy/foreach_target.h>

#include <vector>

#include "kernels/video/metrics/float_ssim/float_ssim.h"
#include "kernels/video/simd/lanewise-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace float_ssim;
using namespace lanewise;
#include "kernels/video/metrics/float_ssim/formulas-inl.h"

constexpr Size kTile{256, 64};
constexpr int kHaloColumns = 16;  // 2 · kRadius, in whole vectors
constexpr int kPitch = kTile.width + kHaloColumns;
constexpr int kBand = 4;  // rows that share their loads in the vertical pass

/// Loads kCount vectors that start `step` floats apart.
template <int kCount>
HWY_INLINE std::array<Real, kCount> load_line(const float* first, int step) {
  std::array<Real, kCount> line;
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) line[i] = load(first + i * step);
  return line;
}

HWY_INLINE Real window_from(const float* first) {
  return window_mean(load_line<2 * kRadius + 1>(first, 1).data() + kRadius);
}

HWY_INLINE Real low_pass_around(const float* centre, int step) {
  return low_pass(load_line<2 * kShrinkRadius + 1>(centre - kShrinkRadius * step, step).data() +
                  kShrinkRadius);
}

/// The exact sum of up to 2^15 signed values in each lane: the sum of their upper halves tells how often the
/// plain one has wrapped.
class SignedSum {
 public:
  HWY_INLINE SignedSum() : wrapped_(hn::Zero(u32)), upper_(hn::Zero(i32)) {}

  HWY_INLINE void add(Integer x) {
    wrapped_ = hn::Add(wrapped_, hn::BitCast(u32, x.lanes));
    upper_ = hn::Add(upper_, hn::ShiftRight<16>(x.lanes));
  }

  HWY_INLINE Sum value() const {
    const Sum upper = total(hn::BitCast(u32, flip(upper_))) - (Sum{kLanes32} << 31);
    return (upper << 16) + total(hn::Sub(wrapped_, hn::ShiftLeft<16>(hn::BitCast(u32, upper_))));
  }

 private:
  U32 wrapped_;
  I32 upper_;
};

/// One tile of a level. Entry [side][y][x] is the sample kRadius above and left of (x, y) in the tile.
class Patch {
 public:
  Patch(Rect tile, Size level)
      : tile_(tile), level_(level), columns_(numeric::round_up(tile.width(), 2 * kLanes32) + kHaloColumns) {}

  template <class Sample>
  void read(const PlanePair& planes, float unit) {
    const int left = tile_.left - kRadius;
    const int first = std::max(left, 0);
    const int end = std::min(left + columns_, level_.width);
    const int vectors_end = end - first < kLanes32 ? first : end;
    for (int side = 0; side < 2; ++side) {
      for (int y = 0; y < numeric::round_up(tile_.height(), kBand) + 2 * kRadius; ++y) {
        const auto* from = planes[side].row<Sample>(fold(tile_.top - kRadius + y, level_.height));
        float* to = samples_[side][y];
        for (int x = first; x < vectors_end; x += kLanes32) {
          const int at = std::min(x, end - kLanes32);
          if constexpr (std::is_same_v<Sample, float>) {
            store(load(from + at), to + (at - left));
          } else {
            store(to_real(load(from + at)) * unit, to + (at - left));
          }
        }
        for (int x = left; x < first; ++x) to[x - left] = from[fold(x, level_.width)] * unit;
        for (int x = vectors_end; x < left + columns_; ++x) to[x - left] = from[fold(x, level_.width)] * unit;
      }
    }
  }

  void sum_terms(std::span<Sum> sums) {
    const Rect inside{std::max(kRadius - tile_.left, 0), std::max(kRadius - tile_.top, 0),
                      std::min(tile_.right, level_.width - kRadius) - tile_.left,
                      std::min(tile_.bottom, level_.height - kRadius) - tile_.top};
    SignedSum totals[kTerms];
    for (int top = 0; top < inside.bottom; top += kBand) {
      filter_columns<kX>(top);
      filter_columns<kY>(top);
      filter_columns<kXx>(top);
      filter_columns<kYy>(top);
      filter_columns<kXy>(top);
      for (int row = 0; row < kBand; ++row) {
        if (inside.has_row(top + row)) sum_row(row, inside.left, inside.right, totals);
      }
    }
    for (int term = 0; term < kTerms; ++term) sums[term] = totals[term].value();
  }

  void shrink_into(const StoredLevel& next) const {
    HWY_ALIGN float vertical[kPitch];
    for (int side = 0; side < 2; ++side) {
      for (int y = 0; y < tile_.height(); y += 2) {
        for (int x = 0; x < columns_; x += kLanes32)
          store(low_pass_around(&samples_[side][kRadius + y][x], kPitch), vertical + x);
        float* to = next.row(side, (tile_.top + y) / 2) + tile_.left / 2;
        for (int x = 0; x < tile_.width(); x += 2 * kLanes32) {
          const Real left = low_pass_around(vertical + kRadius + x, 1);
          const Real right = low_pass_around(vertical + kRadius + x + kLanes32, 1);
          store(hn::ConcatEven(f32, right.lanes, left.lanes), to + x / 2);
        }
      }
    }
  }

 private:
  template <Moment kMoment>
  HWY_INLINE void filter_columns(int top) {
    for (int x = 0; x < columns_; x += kLanes32) {
      Real line[kBand + 2 * kRadius];
#pragma GCC unroll 16
      for (int i = 0; i < kBand + 2 * kRadius; ++i)
        line[i] = moment_of(kMoment, load(&samples_[0][top + i][x]), load(&samples_[1][top + i][x]));
#pragma GCC unroll 16
      for (int row = 0; row < kBand; ++row) store(window_mean(line + kRadius + row), &band_[row][kMoment][x]);
    }
  }

  /// Two loops, since the divisions of several pixels overlap only when no filter stands between them.
  HWY_INLINE void sum_row(int row, int left, int right, SignedSum (&totals)[kTerms]) const {
    Real means[kTile.width / kLanes32][kMoments];
    for (int m = 0; m < kMoments; ++m) {
      for (int x = left, i = 0; x < right; x += kLanes32, ++i) means[i][m] = window_from(&band_[row][m][x]);
    }
    for (int x = left, i = 0; x < right; x += kLanes32, ++i) {
      const auto terms = terms_of(means[i]);
      const Truth counted = first_lanes(right - x);
      for (int term = 0; term < kTerms; ++term) totals[term].add(choose(counted, terms[term], 0));
    }
  }

  HWY_ALIGN float samples_[2][kTile.height + 2 * kRadius][kPitch];
  HWY_ALIGN float band_[kBand][kMoments][kPitch];
  Rect tile_;
  Size level_;
  int columns_;
};

/// `next` has no data after the last level.
template <class Sample>
void sum_level(const PlanePair& planes, float unit, const StoredLevel& next, std::span<Sum> sums) {
  sum_tiles(whole(planes[0].size), kTile, sums.first(kTerms), [&](Rect tile, std::span<Sum> own) HWY_ATTR {
    Patch patch(tile, planes[0].size);
    patch.read<Sample>(planes, unit);
    patch.sum_terms(own);
    if (next.data != nullptr) patch.shrink_into(next);
  });
}

/// Entry i becomes the sum of column `left` + i over `rows` rows from `top` on.
template <class Sample>
void sum_columns(const Plane& plane, int top, int rows, int left, std::span<int32_t> sums) {
  std::ranges::fill(sums, 0);
  const int width = plane.size.width;
  const int end = left + static_cast<int>(sums.size());
  const int vectors_end = std::min(end, width) / kLanes32 * kLanes32;
  for (int y = top; y < top + rows; ++y) {
    const auto* from = plane.row<Sample>(fold(y, plane.size.height));
    for (int x = left; x < 0; ++x) sums[x - left] += from[fold(x, width)];
    for (int x = 0; x < vectors_end; x += kLanes32)
      store(load(&sums[x - left]) + load(from + x), &sums[x - left]);
    for (int x = vectors_end; x < end; ++x) sums[x - left] += from[fold(x, width)];
  }
}

/// Writes the sum of each `box` neighbours, times `unit`. The factors 2 of a box are added in vectors.
void sum_boxes(std::span<int32_t> columns, int box, float unit, float* to) {
  auto count = static_cast<int>(columns.size());
  for (; box % 2 == 0; box /= 2, count /= 2) {
    for (int x = 0; x < count; x += 2 * kLanes32) {
      const I32 left = load(&columns[x]).lanes;
      const I32 right = load(&columns[x + kLanes32]).lanes;
      store(hn::Add(hn::ConcatEven(i32, right, left), hn::ConcatOdd(i32, right, left)), &columns[x / 2]);
    }
  }
  for (int x = 0; box > 1 && x < count / box; ++x) {
    int32_t sum = 0;
    for (int i = 0; i < box; ++i) sum += columns[box * x + i];
    columns[x] = sum;
  }
  for (int x = 0; x < count / box; x += kLanes32) store(to_real(load(&columns[x])) * unit, to + x);
}

template <class Sample>
void box_means(const PlanePair& planes, int box, float unit, const StoredLevel& level) {
  sum_tiles(whole(level.size), {level.size.width, 8}, {}, [&](Rect rows, std::span<Sum>) HWY_ATTR {
    std::vector<int32_t> columns(box * numeric::round_up(level.size.width, kLanes32));
    for (int side = 0; side < 2; ++side) {
      for (int y = rows.top; y < rows.bottom; ++y) {
        sum_columns<Sample>(planes[side], box * y - box / 2, box, -(box / 2), columns);
        sum_boxes(columns, box, unit, level.row(side, y));
      }
    }
  });
}

void sum_levels(const Settings& settings, std::span<const StoredLevel> levels, const PlanePair& luma,
                std::span<Sum> sums) {
  with_sample_type(settings.format.depth, [&]<class Sample>(Sample) {
    if (settings.box > 1) {
      box_means<Sample>(luma, settings.box, settings.unit(), levels[0]);
    } else {
      sum_level<Sample>(luma, settings.unit(), levels[1], sums);
    }
  });
  for (int level = settings.first_stored_level(); level < settings.levels; ++level)
    sum_level<float>(levels[level].planes(), 1, levels[level + 1], sums.subspan(level * kTerms));
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(sum_levels);

namespace float_ssim {
namespace {

class Twin final : public HostKernel {
 public:
  explicit Twin(const Settings& settings) : settings_(settings) {
    for (int level = settings.first_stored_level(); level < settings.levels; ++level) {
      levels_[level].size = settings.level_size(level);
      levels_[level].data = memory_.emplace_back(levels_[level].floats()).data();
    }
  }

  void sum(const Frames& frames, std::span<Sum> sums) override {
    HWY_DYNAMIC_DISPATCH(sum_levels)(settings_, levels_, {frames[0].reference[0], frames[0].distorted[0]},
                                     sums);
  }

 private:
  Settings settings_;
  std::vector<AlignedBuffer<float>> memory_;
  std::array<StoredLevel, kMostLevels + 1> levels_;
};

}  // namespace

std::unique_ptr<HostKernel> make_simd(const Settings& settings) { return std::make_unique<Twin>(settings); }

}  // namespace float_ssim
}  // namespace twinproof::video
#endif
