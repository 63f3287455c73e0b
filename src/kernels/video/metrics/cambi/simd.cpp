// One pass makes the first scale's input. Then, for each scale, one pass filters a tile, counts its windows,
// lists the contrasts that are not 0 and leaves the next scale's input; the largest are picked from the
// lists.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/cambi/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/cambi/simd_filters-inl.h"
#include "kernels/video/metrics/cambi/simd_windows-inl.h"
#include "kernels/video/metrics/cambi/tables.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace banding {
namespace {

constexpr Size kTile{512, 272};

/// The contrasts of one tile that are still candidates, as whole vectors with zeros in their other lanes.
class Candidates {
 public:
  void clear() { size_ = 0; }

  /// Returns how many of them are not 0.
  HWY_INLINE size_t add(Real values) {
    const size_t count = hn::CountTrue(f32, (values > 0.0F).lanes);
    store(values, &values_[size_]);
    size_ += count == 0 ? 0 : kLanes32;
    return count;
  }

  void count_digits(uint32_t least_bits, int shift, std::span<Sum> histogram) const {
    // Neighbours are often alike, and one counter would make each wait for the last. Zeros get a spare bin.
    constexpr int kCopies = 4;
    uint32_t counts[kCopies][cambi::kDigitValues + 1] = {};
    for (size_t i = 0; i < size_; i += kCopies) {
      for (int k = 0; k < kCopies; ++k) {
        const uint32_t digit = (numeric::from_bits<uint32_t>(values_[i + k]) - least_bits) >> shift;
        ++counts[k][std::min<uint32_t>(digit, cambi::kDigitValues)];
      }
    }
    for (const auto& copy : counts) {
      for (int digit = 0; digit < cambi::kDigitValues; ++digit) histogram[digit] += copy[digit];
    }
  }

  /// Moves the values from `sure` up into `sums`, and drops those under `least`.
  void narrow(float least, float sure, std::span<Sum> sums) {
    U64 wholes = hn::Zero(u64);
    U64 fractions = hn::Zero(u64);
    const size_t size = std::exchange(size_, 0);
    for (size_t i = 0; i < size; i += kLanes32) {
      const Real values = load(&values_[i]);
      const Real taken = choose(values < sure, 0.0F, values);
      wholes = hn::Add(wholes, add_pairs(hn::BitCast(u32, whole_part(taken).lanes)));
      fractions = hn::Add(fractions, add_pairs(hn::BitCast(u32, fraction_part(taken).lanes)));
      add(choose(values < least, 0.0F, values - taken));
    }
    sums[cambi::kWhole] += total(wholes);
    sums[cambi::kFraction] += total(fractions);
  }

 private:
  hwy::AlignedFreeUniquePtr<float[]> values_ = scratch<float>(kTile.area());
  uint32_t size_ = 0;
};

/// What the tiles of one scale share.
struct Scale {
  const cambi::Steps& steps;
  const float* reciprocals;
  int radius;
  Level level;
  Level next;
  std::byte* heat_map;
};

class Sweep {
 public:
  Sweep(const Scale& scale, Rect tile)
      : scale_(scale),
        tile_(tile),
        halo_(halo_of(scale.radius)),
        span_(numeric::round_up(tile.width() + 2 * halo_, kBlock)),
        seen_{std::max(tile.left - halo_, 0), std::max(tile.top - scale.radius, 0),
              std::min(tile.right + halo_, scale.level.size.width),
              std::min(tile.bottom + scale.radius, scale.level.size.height)},
        ring_rows_(2 * scale.radius + 2),
        ring_(scratch<uint16_t>(kBlock + (ring_rows_ + 1) * span_)),
        filter_(scale.level, seen_.left, seen_.right, seen_.top),
        windows_(scale.steps, scale.reciprocals, scale.radius, span_) {
    std::fill_n(ring_.get(), kBlock + (ring_rows_ + 1) * span_, kNoKey);
  }

  /// Returns how many contrasts are not 0.
  Sum run(Candidates& candidates) {
    candidates.clear();
    Sum found = 0;
    for (int y = seen_.top; y < tile_.bottom + scale_.radius; ++y) {
      if (seen_.has_row(y)) make_keys(y);
      windows_.slide(keys(y), keys(y - 2 * scale_.radius - 1));
      if (y - scale_.radius >= tile_.top) found += score_row(y - scale_.radius, candidates);
    }
    return found;
  }

 private:
  static constexpr int kLongest = kTile.width + 2 * halo_of(cambi::kWidestWindow / 2);

  /// The row after the ring stays empty.
  uint16_t* keys(int y) const {
    return &ring_[kBlock + (seen_.has_row(y) ? y % ring_rows_ : ring_rows_) * span_];
  }

  void make_keys(int y) {
    const cambi::Steps& steps = scale_.steps;
    const CodeRange counted(steps.darkest - steps.count, steps.brightest + steps.count);
    uint16_t* to = keys(y) + halo_ - (tile_.left - seen_.left);
    filter_.filter_row(y, [&](int x, U16 pixels) HWY_ATTR {
      hn::Store(pixels, u16, filtered_ + x);
      hn::Store(hn::IfThenElse(counted.has(pixels), pixels, hn::Set(u16, kNoKey)), u16, to + x);
    });
    std::fill(to + seen_.width(), to + numeric::round_up(seen_.width(), kLanes16), kNoKey);
    if (y % 2 == 0 && tile_.has_row(y)) halve(filtered_ + (tile_.left - seen_.left), scale_.next.row(y / 2));
  }

  void halve(const uint16_t* from, uint16_t* row) const {
    uint16_t* to = row + tile_.left / 2;
    for (int x = 0, end = tile_.width(); x < end; x += 2 * kLanes16)
      hn::Store(hn::ConcatEven(u16, hn::Load(u16, from + x + kLanes16), hn::Load(u16, from + x)), u16,
                to + x / 2);
  }

  Sum score_row(int y, Candidates& candidates) const {
    Sum found = 0;
    const CodeRange scorable(scale_.steps.darkest, scale_.steps.brightest);
    const uint16_t* centres = keys(y) + halo_;
    for (int x = 0, end = tile_.width(); x < end; x += kLanes16) {
      const uint64_t scored = flags(scorable.has(hn::Load(u16, centres + x)));
      if (scored == 0) continue;
      const std::array<Real, 2> contrasts = windows_.contrasts(centres + x, x, scored);
      for (const Real& half : contrasts) found += candidates.add(half);
      if (HWY_UNLIKELY(scale_.heat_map != nullptr)) {
        float values[kLanes16];
        store(contrasts[0], values);
        store(contrasts[1], values + kLanes32);
        const size_t at = static_cast<size_t>(y) * scale_.level.size.width + tile_.left + x;
        std::memcpy(scale_.heat_map + at * sizeof(float), values,
                    std::min(end - x, kLanes16) * sizeof(float));
      }
    }
    return found;
  }

  const Scale& scale_;
  Rect tile_;
  int halo_;
  int span_;
  Rect seen_;  // the tile and its halo, within the picture
  int ring_rows_;
  hwy::AlignedFreeUniquePtr<uint16_t[]> ring_;
  ModeFilter<kLongest> filter_;
  Windows windows_;
  HWY_ALIGN uint16_t filtered_[kLongest] = {};
};

class Twin final : public HostKernel {
 public:
  explicit Twin(const cambi::Settings& settings)
      : settings_(settings),
        reciprocals_(cambi::reciprocals(settings)),
        levels_{level_memory(settings, 0), level_memory(settings, 1)} {
    for (int side = 0; side < settings.side_count; ++side) {
      columns_[side] = cambi::picks(settings.format.size.width, settings.sides[side].size.width);
      rows_[side] = cambi::picks(settings.format.size.height, settings.sides[side].size.height);
      const Size size = settings.scale_size(side, 0);
      const size_t tiles =
          numeric::ceil_div(size.width, kTile.width) * numeric::ceil_div(size.height, kTile.height);
      candidates_.resize(std::max(candidates_.size(), tiles));
    }
  }

  void sum(const Frames& frames, std::span<Sum> sums) override {
    for (int side = 0; side < settings_.side_count; ++side) {
      const cambi::Side& own = settings_.sides[side];
      const Resampled picture{cambi::luma(frames, side), settings_.format.depth, columns_[side], rows_[side]};
      sum_tiles(whole(own.size), kMaskTile, {}, [&](Rect tile, std::span<Sum>) {
        Masker(picture, settings_, own, tile).write(level(side, 0));
      });
      for (int s = 0; s < cambi::kScales; ++s) {
        const Scale scale{settings_.steps, reciprocals_.data(), own.radius,
                          level(side, s),  level(side, s + 1),  settings_.heat_map(sums.data(), side, s)};
        sum_scale(scale, settings_.pooled(side, s),
                  sums.subspan(cambi::first_sum(side, s), cambi::kSumsPerScale));
      }
    }
  }

 private:
  static AlignedBuffer<uint16_t> level_memory(const cambi::Settings& settings, int scale) {
    return AlignedBuffer<uint16_t>(
        std::max(Level::words(settings.scale_size(0, scale)),
                 Level::words(settings.scale_size(settings.side_count - 1, scale))));
  }

  Level level(int side, int scale) const {
    return {levels_[scale % 2].data(), settings_.scale_size(side, scale)};
  }

  void sum_scale(const Scale& scale, Sum wanted, std::span<Sum> sums) {
    const int across = numeric::ceil_div(scale.level.size.width, kTile.width);
    const auto for_tiles = [&](std::span<Sum> totals, auto visit) {
      sum_tiles(whole(scale.level.size), kTile, totals, [&](Rect tile, std::span<Sum> own) {
        visit(tile, candidates_[tile.top / kTile.height * across + tile.left / kTile.width], own);
      });
    };
    const auto narrow = [&](uint32_t least_bits, uint32_t sure_bits) {
      for_tiles(sums, [&](Rect, Candidates& list, std::span<Sum> own) {
        list.narrow(numeric::from_bits<float>(least_bits), numeric::from_bits<float>(sure_bits), own);
      });
    };

    Sum found = 0;
    for_tiles({&found, 1}, [&](Rect tile, Candidates& list, std::span<Sum> own) {
      own[0] = Sweep(scale, tile).run(list);
    });
    uint32_t least_bits = cambi::kLeastContrastBits;
    if (found <= wanted) return narrow(least_bits, least_bits);

    for (int known = 1; known <= cambi::kDigits; ++known) {
      const int shift = cambi::open_bits(known);
      std::array<Sum, cambi::kDigitValues> histogram{};
      for_tiles(histogram, [&](Rect, Candidates& list, std::span<Sum> own) {
        list.count_digits(least_bits, shift, own);
      });
      uint32_t digit = cambi::kDigitValues - 1;
      while (histogram[digit] < wanted) wanted -= histogram[digit--];
      least_bits += digit << shift;
      narrow(least_bits, least_bits + (1U << shift));
    }
    sums[cambi::kWhole] += wanted * cambi::whole_part(numeric::from_bits<float>(least_bits));
    sums[cambi::kFraction] += wanted * cambi::fraction_part(numeric::from_bits<float>(least_bits));
  }

  cambi::Settings settings_;
  std::vector<float> reciprocals_;
  std::array<AlignedBuffer<uint16_t>, 2> levels_;  // the even scales and the odd ones
  std::array<std::vector<int32_t>, 2> columns_;
  std::array<std::vector<int32_t>, 2> rows_;
  std::vector<Candidates> candidates_;  // by tile
};

}  // namespace
}  // namespace banding

std::unique_ptr<HostKernel> make_cambi(const cambi::Settings& settings) {
  return std::make_unique<banding::Twin>(settings);
}

}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_cambi);

std::unique_ptr<HostKernel> cambi::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_cambi)(settings);
}

}  // namespace twinproof::video
#endif
