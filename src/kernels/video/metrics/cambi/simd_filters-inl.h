// The SIMD twin's stencils: from samples to codes and mask, and the mode filter of each scale.
#if defined(TWINPROOF_CAMBI_SIMD_FILTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_CAMBI_SIMD_FILTERS_INL_H
#undef TWINPROOF_CAMBI_SIMD_FILTERS_INL_H
#else
#define TWINPROOF_CAMBI_SIMD_FILTERS_INL_H
#endif

#include <vector>

#include "kernels/video/metrics/cambi/formulas.h"
#include "kernels/video/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE::banding {

/// The input of one scale, as codes and kTextured. Whole pairs of vectors may be read or written at the end
/// of a row, and one pixel read before its start.
struct Level {
  static constexpr int kMargin = 2 * kLanes16;

  uint16_t* memory;
  Size size;

  static size_t words(Size size) { return pitch(size) * size.height + 2 * kMargin; }
  static size_t pitch(Size size) { return numeric::round_up(size.width, kMargin); }
  uint16_t* row(int y) const { return memory + kMargin + pitch(size) * y; }
};

/// A picture at its working size, in 10 bits.
struct Resampled {
  Plane plane;
  int depth;
  std::span<const int32_t> columns;
  std::span<const int32_t> rows;

  /// Writes columns [left, right) of row y, whose place is `to[0]` to `to[right - left - 1]`, as far as they
  /// are in the picture or at most two past it. Coordinates are clamped.
  template <class Sample>
  void read(int y, int left, int right, uint16_t* HWY_RESTRICT to) const {
    const auto row_at = [&](int j) {
      return plane.row<Sample>(rows[std::clamp<int>(j, 0, rows.size() - 1)]);
    };
    const Sample* row = row_at(y);
    const int width = static_cast<int>(columns.size());
    int x = std::max(left, 0);
    if (width == plane.size.width) {
      const Sample* later = row_at(y + 4);
      const int shift = 16 - depth;
      for (const int last = std::min(right, width) - kLanes16; x <= last; x += kLanes16) {
        __builtin_prefetch(later + x);
        const U16 samples = load_samples(row + x);
        const U16 codes =
            sizeof(Sample) == 1
                ? hn::ShiftLeft<2>(samples)
                : hn::AverageRound(hn::ShiftRight<5>(hn::ShiftLeftSame(samples, shift)), hn::Zero(u16));
        hn::Store(codes, u16, to + (x - left));
      }
    }
    for (; x < std::min(right, width + 2); ++x)
      to[x - left] = static_cast<uint16_t>(cambi::ten_bits(row[columns[std::min(x, width - 1)]], depth));
  }
};

constexpr Size kMaskTile{960, 128};

/// Makes one tile of the first scale's input, a row at a time. Rows start one vector left of the tile.
class Masker {
 public:
  Masker(const Resampled& picture, const cambi::Settings& settings, const cambi::Side& side, Rect tile)
      : picture_(picture),
        settings_(settings),
        side_(side),
        tile_(tile),
        span_(numeric::round_up(tile.width(), 2 * kLanes16) + 2 * kLanes16) {
    const int left = tile.left - kLanes16;
    std::fill(inside_ + std::max(-left, 0), inside_ + std::min(side.size.width - left, span_), 1);
  }

  void write(const Level& level) {
    // Reading row y completes the codes of row y − 1, the flatness of y − 2 and the mask of y − kDelay.
    for (int y = tile_.top - cambi::kMaskRadius; y < tile_.bottom + kDelay; ++y) {
      const int left = tile_.left - kLanes16;
      if (picture_.depth == 8) {
        picture_.read<uint8_t>(y, left, left + span_, samples_[y & 1]);
      } else {
        picture_.read<uint16_t>(y, left, left + span_, samples_[y & 1]);
      }
      count_flat(y);
      if (y - kDelay >= tile_.top) write_row(y - kDelay, level);
    }
  }

 private:
  static constexpr int kSide = 2 * cambi::kMaskRadius + 1;
  static constexpr int kDelay = cambi::kMaskRadius + 2;
  static constexpr int kLength = kMaskTile.width + 3 * kLanes16;

  uint16_t* codes(int y) { return codes_[(y + 2 * kDelay) % kDelay]; }

  void count_flat(int y) {
    const uint16_t* upper = samples_[~y & 1];
    const uint16_t* lower = samples_[y & 1];
    const uint16_t* earlier = codes(y - 2);
    uint16_t* later = codes(y - 1);
    const bool average = settings_.undo_dither;
    const U16 row_counts = hn::Set(u16, whole(side_.size).has_row(y - 2) ? 1 : 0);
    for (int x = 0, end = span_; x < end; x += kLanes16) {
      U16 below = hn::Load(u16, upper + x);
      if (average) {
        below = hn::ShiftRight<2>(hn::Add(hn::Add(below, hn::LoadU(u16, upper + x + 1)),
                                          hn::Add(hn::Load(u16, lower + x), hn::LoadU(u16, lower + x + 1))));
      }
      hn::Store(below, u16, later + x);
      const U16 code = hn::Load(u16, earlier + x);
      const auto equal = hn::And(hn::Eq(code, below), hn::Eq(code, hn::LoadU(u16, earlier + x + 1)));
      const U16 flat = hn::IfThenElseZero(equal, hn::And(hn::Load(u16, inside_ + x), row_counts));
      // The history is a queue of kSide bits that enter at the top.
      const U16 history = hn::Load(u16, history_ + x);
      const U16 oldest = hn::And(history, hn::Set(u16, 1));
      hn::Store(hn::Or(hn::ShiftRight<1>(history), hn::ShiftLeft<kSide - 1>(flat)), u16, history_ + x);
      hn::Store(hn::Add(hn::Load(u16, counts_ + x), hn::Sub(flat, oldest)), u16, counts_ + x);
    }
  }

  void write_row(int y, const Level& level) {
    const uint16_t* row = codes(y) + kLanes16;
    const U16 needed = hn::Set(u16, static_cast<uint16_t>(side_.mask_threshold + 1));
    const auto pixels = [&](int x) HWY_ATTR {
      U16 sum = hn::Zero(u16);
      for (int k = -cambi::kMaskRadius; k <= cambi::kMaskRadius; ++k)
        sum = hn::Add(sum, hn::LoadU(u16, counts_ + kLanes16 + x + k));
      return hn::Or(hn::Load(u16, row + x), hn::And(hn::Sub(sum, needed), hn::Set(u16, cambi::kTextured)));
    };
    const int width = tile_.width();
    if (!settings_.half) {
      uint16_t* to = level.row(y) + tile_.left;
      for (int x = 0; x < width; x += kLanes16) hn::Store(pixels(x), u16, to + x);
    } else if (y % 2 == 0) {
      uint16_t* to = level.row(y / 2) + tile_.left / 2;
      for (int x = 0; x < width; x += 2 * kLanes16)
        hn::Store(hn::ConcatEven(u16, pixels(x + kLanes16), pixels(x)), u16, to + x / 2);
    }
  }

  const Resampled& picture_;
  const cambi::Settings& settings_;
  const cambi::Side& side_;
  Rect tile_;
  int span_;
  HWY_ALIGN uint16_t inside_[kLength] = {};
  HWY_ALIGN uint16_t samples_[2][kLength] = {};
  HWY_ALIGN uint16_t codes_[kDelay][kLength] = {};
  HWY_ALIGN uint16_t history_[kLength] = {};
  HWY_ALIGN uint16_t counts_[kLength] = {};  // of flat pixels in the last kSide rows
};

HWY_INLINE U16 mode(U16 a, U16 b, U16 c) {
  const U16 unless_a = hn::IfThenElse(hn::Eq(b, c), b, hn::Min(a, hn::Min(b, c)));
  return hn::IfThenElse(hn::Or(hn::Eq(a, b), hn::Eq(a, c)), a, unless_a);
}

/// Filters columns [left, right) of a level, row after row from `top`. `left` starts a vector.
template <int kLongest>
class ModeFilter {
 public:
  ModeFilter(const Level& level, int left, int right, int top)
      : level_(level), left_(left), count_(right - left) {
    filter_across(top - 1);
    filter_across(top);
  }

  /// Calls `take(x, pixels)` for each vector of the next row, y, with x counted from `left`.
  template <class Take>
  HWY_INLINE void filter_row(int y, Take take) {
    filter_across(y + 1);
    const uint16_t* row = level_.row(y) + left_;
    const int count = count_;
    if (y == 0 || y == level_.size.height - 1) {
      for (int x = 0; x < count; x += kLanes16) take(x, hn::Load(u16, row + x));
      return;
    }
    const std::array<const uint16_t*, 3> rows = {across_[(y - 1) % 3], across_[y % 3], across_[(y + 1) % 3]};
    for (int x = 0; x < count; x += kLanes16) {
      const U16 codes =
          mode(hn::Load(u16, rows[0] + x), hn::Load(u16, rows[1] + x), hn::Load(u16, rows[2] + x));
      take(x, hn::Or(codes, hn::And(hn::Load(u16, row + x), hn::Set(u16, cambi::kTextured))));
    }
  }

 private:
  void filter_across(int y) {
    if (!whole(level_.size).has_row(y)) return;
    constexpr uint16_t kCodeBits = cambi::kTextured - 1;
    const uint16_t* row = level_.row(y) + left_;
    const uint16_t* later = level_.row(std::min(y + 4, level_.size.height - 1)) + left_;
    uint16_t* to = across_[y % 3];
    const auto codes = [&](int x)
                           HWY_ATTR { return hn::And(hn::LoadU(u16, row + x), hn::Set(u16, kCodeBits)); };
    const int count = count_;
    for (int x = 0; x < count; x += kLanes16) {
      __builtin_prefetch(later + x);
      hn::Store(mode(codes(x - 1), codes(x), codes(x + 1)), u16, to + x);
    }
    if (left_ == 0) to[0] = row[0] & kCodeBits;
    if (left_ + count == level_.size.width) to[count - 1] = row[count - 1] & kCodeBits;
  }

  Level level_;
  int left_;
  int count_;
  HWY_ALIGN uint16_t across_[3][kLongest];
};

}  // namespace twinproof::video::HWY_NAMESPACE::banding
HWY_AFTER_NAMESPACE();

#endif
