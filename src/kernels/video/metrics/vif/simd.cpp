// One pass for each scale, from a tile of samples to its sums and its part of the next level.
//
// Every filter runs on the 16-bit pair multiplier (`weigh_pairs`), which bounds the speed. Its inputs are
// therefore 16-bit "limbs" with the sign bit flipped: the two planes, and the high and low halves of their
// three products (at 8 bits the low halves are zero and left out). A window of r + 1 pairs serves two
// neighbouring outputs at once: two rows in the vertical pass, an even and an odd column in the horizontal
// one. The vertical pass does eight rows of a column of vectors together, since the window's rows, at a
// tile's width, exceed the first-level cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/vif/simd.cpp"
#include <hwy/foreach_target.h>

#include <vector>

#include "kernels/video/metrics/vif/simd_terms-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

constexpr Size kTile{480, 120};
constexpr int kSpan = kTile.width + std::max(kLanes16, 16);  // with the halo, in whole vectors

enum Limb : uint8_t { kX, kY, kHighXX, kHighYY, kHighXY, kLowXX, kLowYY, kLowXY, kLimbs };
constexpr int kProducts = 3;

/// Whether `add_weighed_pairs<true>` may run.
inline bool has_pair_accumulator() { return HWY_TARGET == HWY_AVX3 && uses_vnni(); }

/// sum + weigh_pairs(pairs, weights), wrapping: with `kAtOnce`, one vpdpwssd.
template <bool kAtOnce>
HWY_INLINE I32 add_weighed_pairs(I32 sum, U16 pairs, I32 weights) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kAtOnce) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(pairs.raw), "v"(weights.raw));
    return sum;
  }
#endif
  return hn::Add(sum, weigh_pairs(pairs, weights));
}

/// Sums of the filter of `kScale` over a window that starts `kLead` samples before the first output, for
/// kInputs windows side by side. `pair_at(k, input)` gives samples 2k and 2k + 1 of a window. Like their
/// inputs, the sums have the sign bit flipped.
template <bool kAtOnce, int kScale, int kLead, int kOutputs, int kInputs, class PairAt>
HWY_INLINE std::array<std::array<I32, kInputs>, kOutputs> filter(PairAt pair_at) {
  // The last scale's centre tap is too large for int16, but all its taps are even.
  constexpr int kHalved = vif::tap(kScale, 0) > INT16_MAX ? 1 : 0;
  constexpr int kFirst = (kLead - vif::radius(kScale)) / 2;
  constexpr int kLast = (kLead + vif::radius(kScale) + kOutputs - 1) / 2;
  static constexpr auto kWeights = [] {
    std::array<std::array<int32_t, kOutputs>, kLast + 1> weights{};
    for (int k = 0; k <= kLast; ++k) {
      for (int out = 0; out < kOutputs; ++out) {
        weights[k][out] = weight_pair(static_cast<int>(vif::tap(kScale, 2 * k - kLead - out) >> kHalved),
                                      static_cast<int>(vif::tap(kScale, 2 * k + 1 - kLead - out) >> kHalved));
      }
    }
    return weights;
  }();
  std::array<std::array<I32, kInputs>, kOutputs> sums;
  const auto* table = kWeights.data();
  asm volatile("" : "+r"(table));  // or every weight is hoisted out of the caller's loop, and spilled
#if HWY_TARGET == HWY_EMU128       // unrolled, it would take half of this file's compile time
#pragma GCC unroll 1
#else
#pragma GCC unroll 9
#endif
  for (int k = kFirst; k <= kLast; ++k) {
    std::array<I32, kOutputs> weights;
    for (int out = 0; out < kOutputs; ++out) weights[out] = hn::Set(i32, table[k][out]);
#pragma GCC unroll 6
    for (int input = 0; input < kInputs; ++input) {
      const U16 pairs = pinned(pair_at(k, input));
      for (int out = 0; out < kOutputs; ++out) {
        sums[out][input] =
            pinned(k == kFirst ? weigh_pairs(pairs, weights[out])
                               : add_weighed_pairs<kAtOnce>(sums[out][input], pairs, weights[out]));
      }
    }
  }
  for (auto& row : sums) {
    for (I32& sum : row) sum = hn::ShiftLeft<kHalved>(sum);
  }
  return sums;
}

/// R(sum, 16) for the even and the odd columns, as one limb.
HWY_INLINE U16 rounded_limb(I32 even, I32 odd) {
  const I32 half = hn::Set(i32, 0x8000);
  return high_halves(hn::Add(even, half), hn::Add(odd, half));
}

/// R(65536 · high + low, 16), from the sums over a product's two limbs; the sign bit stays flipped.
HWY_INLINE I32 join_limbs(I32 high, I32 low) {
  return hn::Add(hn::Add(high, hn::Set(i32, 0x8000)), round_shift<16>(low));
}

struct Level {
  const vif::Settings* settings;
  std::array<Source, 2> sources;
  std::array<uint16_t*, 2> next;  // the following level's two planes
};

template <int kScale, bool kEightBit, bool kAtOnce>
class TilePass {
 public:
  static void run(const Level& level, Rect tile, std::span<Sum> sums) {
    TilePass pass(level, tile);
    for (int pair = 0; pair < kRadius; ++pair) pass.read_row_pair(pair);
    for (int y = tile.top; y < tile.bottom; y += 2 * kBatch)
      pass.add_rows(y, std::min(2 * kBatch, tile.bottom - y), sums);
  }

 private:
  static constexpr int kBatch = 4;  // pairs of rows
  static constexpr int kRadius = vif::radius(kScale);
  static constexpr int kPairs = kRadius + kBatch;
  static constexpr int kStoredLimbs = kEightBit ? kLowXX : kLimbs;
  static constexpr bool kShrinks = kScale + 1 < vif::kScales;

  /// One vector's width of two rows, paired vertically: for each limb the even columns, then the odd ones.
  using Block = uint16_t[2 * kStoredLimbs][kLanes16];
  using LimbRow = uint16_t[kSpan];
  using Row = LimbRow[kLimbs];

  TilePass(const Level& level, Rect tile)
      : level_(level),
        tile_(tile),
        width_(numeric::round_up(tile.width(), kLanes16)),
        span_(width_ + numeric::round_up(2 * kRadius, kLanes16)) {}

  void add_rows(int y, int rows, std::span<Sum> sums) {
    const bool with_sums = kScale > 0 || !level_.settings->skip_scale0;
    const int first_pair = (y - tile_.top) / 2;
    const int pairs = numeric::ceil_div(rows, 2);
    for (int pair = 0; pair < pairs; ++pair) read_row_pair(first_pair + kRadius + pair);
    for (int k = 0; k < kPairs; ++k) window_[k] = ring_[(first_pair + k) % kPairs];
    for (int i = 0, end = span_; i < end; i += kLanes16) {
      for (int pair = 0; pair < pairs; ++pair) {
        if constexpr (kShrinks) shrink_vertically(pair, i);
        if (with_sums) filter_vertically(pair, i);
      }
    }
    if constexpr (kShrinks) {
      for (int pair = 0; pair < pairs; ++pair) shrink_horizontally(halved_[pair], y / 2 + pair);
    }
    for (int row = 0; with_sums && row < rows; ++row) {
      // The next batch's rows arrive while this one's are computed.
      for (const Source& source : level_.sources)
        source.prefetch(y + 2 * kBatch + kRadius + row, tile_.left - kRadius, span_);
      if constexpr (kShrinks) prefetch_next_level(row % 2, y / 2 + kBatch + row / 2);
      filter_horizontally(rows_[row]);
      moments_.add_terms(*level_.settings, tile_.width(), width_, sums);
    }
  }

  void read_row_pair(int pair) {
    HWY_ALIGN uint16_t samples[2][2][kSpan];
    const int top = tile_.top - kRadius + 2 * pair;
    for (int picture = 0; picture < 2; ++picture) {
      for (int row = 0; row < 2; ++row) {
        level_.sources[picture].read(top + row, tile_.left - kRadius, span_, samples[picture][row]);
      }
    }
    Block* blocks = ring_[pair % kPairs];
    for (int i = 0, end = span_; i < end; i += kLanes16) {
      const auto store_limbs = [&](int parity, U16 x, U16 y) HWY_ATTR {
        const auto store = [&](Limb limb, U16 value) HWY_ATTR {
          hn::Store(flip(value), u16, blocks[i / kLanes16][2 * limb + parity]);
        };
        store(kX, x);
        store(kY, y);
        store(kHighXX, hn::MulHigh(x, x));
        store(kHighYY, hn::MulHigh(y, y));
        store(kHighXY, hn::MulHigh(x, y));
        if constexpr (!kEightBit) {
          store(kLowXX, hn::Mul(x, x));
          store(kLowYY, hn::Mul(y, y));
          store(kLowXY, hn::Mul(x, y));
        }
      };
      const auto at = [&](int picture, int row) HWY_ATTR { return hn::Load(u16, samples[picture][row] + i); };
      store_limbs(0, low_halves(at(0, 0), at(0, 1)), low_halves(at(1, 0), at(1, 1)));
      store_limbs(1, high_halves(at(0, 0), at(0, 1)), high_halves(at(1, 0), at(1, 1)));
    }
  }

  /// The vertical sums of two limbs at the block of column i: [output row][a even, a odd, b even, b odd].
  template <int kFilter, int kOutputs>
  HWY_INLINE auto vertical_sums(int pair, int i, int a, int b) const {
    return filter<kAtOnce, kFilter, kRadius, kOutputs, 4>([&](int k, int input) HWY_ATTR {
      return hn::Load(u16, window_[pair + k][i / kLanes16][2 * (input < 2 ? a : b) + input % 2]);
    });
  }

  /// The horizontal sums of kCount limbs from column i on: [even or odd columns][limb].
  template <int kFilter, int kOutputs, int kCount>
  static HWY_INLINE auto horizontal_sums(const LimbRow* row, int i, std::array<int, kCount> limbs) {
    return filter<kAtOnce, kFilter, kRadius, kOutputs, kCount>(
        [&](int k, int input) HWY_ATTR { return hn::LoadU(u16, row[limbs[input]] + i + 2 * k); });
  }

  HWY_INLINE void filter_vertically(int pair, int i) {
    Row* const rows = rows_ + 2 * pair;
    const auto store_product = [&](int row, int product, I32 even, I32 odd) HWY_ATTR {
      hn::Store(high_halves(even, odd), u16, rows[row][kHighXX + product] + i);
      hn::Store(flip(low_halves(even, odd)), u16, rows[row][kLowXX + product] + i);
    };
    const auto means = vertical_sums<kScale, 2>(pair, i, kX, kY);
    for (int row = 0; row < 2; ++row) {
      hn::Store(rounded_limb(means[row][0], means[row][1]), u16, rows[row][kX] + i);
      hn::Store(rounded_limb(means[row][2], means[row][3]), u16, rows[row][kY] + i);
    }
    if constexpr (kEightBit) {
      const auto sums = filter<kAtOnce, kScale, kRadius, 2, 2 * kProducts>([&](int k, int input) HWY_ATTR {
        return hn::Load(u16, window_[pair + k][i / kLanes16][2 * kHighXX + input]);
      });
      for (int row = 0; row < 2; ++row) {
        for (int p = 0; p < kProducts; ++p) store_product(row, p, sums[row][2 * p], sums[row][2 * p + 1]);
      }
    } else {
      for (int p = 0; p < kProducts; ++p) {
        const auto sums = vertical_sums<kScale, 2>(pair, i, kHighXX + p, kLowXX + p);
        for (int row = 0; row < 2; ++row) {
          store_product(row, p, join_limbs(sums[row][0], sums[row][2]),
                        join_limbs(sums[row][1], sums[row][3]));
        }
      }
    }
  }

  /// Fills `moments_`, each vector's width with its even columns first.
  void filter_horizontally(const Row& row) {
    for (int i = 0, end = width_; i < end; i += kLanes16) {
      const auto store = [&](int kind, int parity, I32 sum) HWY_ATTR {
        hn::Store(flip(sum), i32, moments_.moments[kind] + i + parity * kLanes32);
      };
      const auto first = horizontal_sums<kScale, 2, 4>(row, i, {kX, kY, kHighXX, kLowXX});
      for (int parity = 0; parity < 2; ++parity) {
        store(Moments::kX, parity, first[parity][0]);
        store(Moments::kY, parity, first[parity][1]);
        store(Moments::kXX, parity, join_limbs(first[parity][2], first[parity][3]));
      }
      const auto second = horizontal_sums<kScale, 2, 4>(row, i, {kHighYY, kLowYY, kHighXY, kLowXY});
      for (int parity = 0; parity < 2; ++parity) {
        store(Moments::kYY, parity, join_limbs(second[parity][0], second[parity][1]));
        store(Moments::kXY, parity, join_limbs(second[parity][2], second[parity][3]));
      }
    }
    for (int x = tile_.width(); x < width_; ++x) {
      const int lane = x % kLanes16;
      for (auto& kind : moments_.moments) kind[x - lane + lane % 2 * kLanes32 + lane / 2] = 0;
    }
  }

  HWY_INLINE void shrink_vertically(int pair, int i) {
    const auto sums = vertical_sums<kScale + 1, 1>(pair, i, kX, kY)[0];
    hn::Store(rounded_limb(sums[0], sums[1]), u16, halved_[pair][kX] + i);
    hn::Store(rounded_limb(sums[2], sums[3]), u16, halved_[pair][kY] + i);
  }

  void prefetch_next_level(int picture, int y) const {
    const Size next = vif::scale_size(level_.sources[0].plane.size, 1);
    Source{{level_.next[picture], ptrdiff_t{2} * next.width, next}}.prefetch(y, tile_.left / 2,
                                                                             tile_.width() / 2);
  }

  /// Writes row y of the next level, if it has one.
  void shrink_horizontally(const LimbRow* row, int y) {
    const Size next = vif::scale_size(level_.sources[0].plane.size, 1);
    if (y >= next.height) return;
    const hn::Rebind<uint16_t, decltype(i32)> half;
    HWY_ALIGN uint16_t shrunk[2][kTile.width / 2];
    for (int i = 0, end = width_; i < end; i += kLanes16) {
      const auto sums = horizontal_sums<kScale + 1, 1, 2>(row, i, {kX, kY})[0];
      for (int picture = 0; picture < 2; ++picture) {
        const I32 value = hn::Add(round_shift<16>(sums[picture]), hn::Set(i32, 0x8000));
        hn::Store(hn::DemoteTo(half, value), half, shrunk[picture] + i / 2);
      }
    }
    for (int picture = 0; picture < 2; ++picture) {
      std::copy_n(shrunk[picture], tile_.width() / 2,
                  level_.next[picture] + ptrdiff_t{y} * next.width + tile_.left / 2);
    }
  }

  using Moments = MomentRow<kTile.width>;

  HWY_ALIGN Block ring_[kPairs][kSpan / kLanes16];
  HWY_ALIGN Row rows_[2 * kBatch];
  HWY_ALIGN LimbRow halved_[kBatch][2];
  Moments moments_;
  std::array<const Block*, kPairs> window_;
  const Level& level_;
  Rect tile_;
  int width_;  // the tile's, in whole vectors
  int span_;   // and with its halo
};

/// Levels 1 to 3 of both pictures.
struct Pyramid {
  vif::Settings settings;
  std::array<std::array<std::vector<uint16_t>, 2>, vif::kScales> levels;
};

template <bool kWanted>
auto passes_for(int depth) {
  constexpr bool kAtOnce = kWanted && HWY_TARGET == HWY_AVX3;
  return std::array{depth == 8 ? TilePass<0, true, kAtOnce>::run : TilePass<0, false, kAtOnce>::run,
                    TilePass<1, false, kAtOnce>::run, TilePass<2, false, kAtOnce>::run,
                    TilePass<3, false, kAtOnce>::run};
}

void sum_frame(Pyramid& pyramid, const Frames& frames, std::span<Sum> sums) {
  const vif::Settings& settings = pyramid.settings;
  const int depth = settings.format.depth;
  const std::array passes = has_pair_accumulator() ? passes_for<true>(depth) : passes_for<false>(depth);
  for (int plane = 0; plane < settings.planes; ++plane) {
    Level level{
        &settings,
        {Source::of(frames[0].reference[plane], depth), Source::of(frames[0].distorted[plane], depth)},
        {}};
    for (int scale = 0; scale < vif::kScales; ++scale) {
      const Size size = vif::scale_size(settings.format.plane_size(plane), scale);
      for (int picture = 0; picture < 2; ++picture) {
        if (scale > 0) level.sources[picture] = {{level.next[picture], ptrdiff_t{2} * size.width, size}};
        if (scale + 1 < vif::kScales) level.next[picture] = pyramid.levels[scale + 1][picture].data();
      }
      sum_tiles(whole(size), kTile, sums.subspan(vif::first_sum(plane, scale), vif::kSumsPerScale),
                [&](Rect tile, std::span<Sum> own) { passes[scale](level, tile, own); });
    }
  }
}

std::unique_ptr<HostKernel> make_vif(const vif::Settings& settings) {
  Pyramid pyramid{settings, {}};
  for (int scale = 1; scale < vif::kScales; ++scale) {
    for (auto& level : pyramid.levels[scale])
      level.resize(vif::scale_size(settings.format.size, scale).area());
  }
  return host_kernel(std::move(pyramid), sum_frame);
}

uint32_t log_in_lanes(int32_t value) {
  std::array<int32_t, kLanes32> lanes;
  lanes.fill(value);
  return static_cast<uint32_t>(sums_of_logs<1>({lanes.data()}, kLanes32, vif::log_table().data())[0] /
                               kLanes32);
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_vif);
HWY_EXPORT(log_in_lanes);

std::unique_ptr<HostKernel> vif::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_vif)(settings);
}

uint32_t vif::simd_log(int32_t value) { return HWY_DYNAMIC_DISPATCH(log_in_lanes)(value); }

}  // namespace twinproof::video
#endif
