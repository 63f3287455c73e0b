// One pass for each scale. A task takes a strip of whole rows from samples to rounded row sums, through a
// ring of three rows. Only the approximation bands are stored, and only Scale::needed of each is computed.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/adm/simd.cpp"
#include <hwy/foreach_target.h>

#include <vector>

#include "kernels/video/metrics/adm/simd_formulas-inl.h"
#include "kernels/video/metrics/adm/simd_wavelet-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using adm::kBands;
using adm::kMaskedParts;

/// Each strip also computes a row above and a row below itself.
constexpr int kStripRows = 48;

int padded_width(const adm::Scale& scale) { return numeric::round_up(scale.needed.width(), kLanes32); }

struct Level {
  const adm::Settings* settings;
  std::array<WaveletInput, 2> inputs;
  std::array<std::array<uint16_t*, 2>, 2> approximation;  // [picture][limb], with rows of `padded_width`
};

template <int kScale>
class StripPass {
 public:
  static void run(const Level& level, Rect strip, std::span<Sum> sums) {
    StripPass pass(level);
    const adm::Scale& scale = pass.scale_;
    int next = std::max(strip.top - 1, scale.needed.top);
    for (int y = strip.top; y < strip.bottom; ++y) {
      for (; next <= y + 1 && next < scale.needed.bottom; ++next) {
        pass.transform(next, strip.has_row(next));
        if (next >= scale.region.top - 1 && next <= scale.region.bottom) pass.split(next);
        if (strip.has_row(next) && scale.region.has_row(next)) pass.sum_reference(sums);
      }
      if (!scale.region.has_row(y)) continue;
      pass.sum_masked(y, adm::kRestored, sums);
      if (level.settings->with_additive) pass.sum_masked(y, adm::kAdditive, sums);
    }
  }

 private:
  // The lines of one masked part in one row of the ring: its signals, and two sums over its bands.
  enum Line : uint8_t { kNeighbourShares = kBands, kCentreExcess, kLinesPerPart };
  static constexpr int kRingLines = 3 * kMaskedParts * kLinesPerPart;

  explicit StripPass(const Level& level)
      : level_(level),
        scale_(level.settings->scales[kScale]),
        width_(padded_width(scale_)),
        pitch_(width_ + 3 * kLanes32),
        wavelets_{
            {{level.inputs[0], scale_.needed.left, width_}, {level.inputs[1], scale_.needed.left, width_}}},
        memory_(static_cast<size_t>(pitch_) * (kRingLines + 2 * kBands + 1)) {
    for (int i = 0; i < 2 * kBands; ++i) details_[i / kBands][i % kBands] = line(kRingLines + i);
  }

  /// Index 0 is the first needed column. There is room on both sides for neighbours and for masked lanes.
  int32_t* line(int index) { return memory_.data() + ptrdiff_t{pitch_} * index + kLanes32; }
  int32_t* ring(int y, int part, int kind) {
    return line((y % 3 * kMaskedParts + part) * kLinesPerPart + kind);
  }

  void transform(int y, bool is_own) {
    for (int picture = 0; picture < 2; ++picture) {
      std::array<uint16_t*, 2> approximation{};
      for (int limb = 0; is_own && kScale + 1 < adm::kScales && limb < input_limbs(kScale + 1); ++limb) {
        approximation[limb] =
            level_.approximation[picture][limb] + ptrdiff_t{width_} * (y - scale_.needed.top);
      }
      wavelets_[picture].transform(y, details_[picture], approximation);
    }
  }

  /// Turns the distorted picture's details into the weighted restored and additive parts of row y.
  void split(int y) {
    int32_t* const aligned = line(kRingLines + 2 * kBands);
    for (int x = 0, end = width_; x < end; x += kLanes32)
      hn::Store(aligned_lanes(details_[0], details_[1], x), i32, aligned + x);
    for (int band = 0; band < kBands; ++band)
      restore(band, aligned, ring(y, adm::kRestored, band), ring(y, adm::kAdditive, band));
    for (int part = 0; part < kMaskedParts; ++part) {
      weigh_part(ring(y, part, 0));
      int32_t* shares = ring(y, part, kNeighbourShares);
      shares[-1] = shares[1];
      shares[scale_.needed.width()] = shares[scale_.needed.width() - 1];
    }
  }

  void restore(int band, const int32_t* aligned, int32_t* restored, int32_t* additive) const {
    const int32_t* const reference = details_[0][band];
    const int32_t* const distorted = details_[1][band];
    const int32_t whole_limit = level_.settings->whole_gain_limit;
    const double limit = level_.settings->gain_limit;
    const I32 most = hn::Set(i32, INT32_MAX / std::max(whole_limit, 1));
    for (int x = 0, end = width_; x < end; x += kLanes32) {
      hn::Store(scaled_to_distorted<kScale>(hn::Load(i32, reference + x), hn::Load(i32, distorted + x)), i32,
                restored + x);
    }
    for (int x = 0, end = width_; x < end; x += kLanes32) {
      const I32 t = hn::Load(i32, distorted + x);
      const I32 scaled = hn::Load(i32, restored + x);
      const I32 gained = whole_limit != 0 ? with_whole_gain(scaled, t, hn::Set(i32, whole_limit), most)
                                          : with_gain(scaled, t, limit);
      const I32 r = hn::IfVecThenElse(hn::Load(i32, aligned + x), gained, scaled);
      hn::Store(r, i32, restored + x);
      hn::Store(hn::Sub(t, r), i32, additive + x);
    }
  }

  void weigh_part(int32_t* lines) const {
    const std::array<int32_t, kBands> weights = scale_.weights;
    const ptrdiff_t pitch = pitch_;
    for (int x = 0, end = width_; x < end; x += kLanes32) {
      I32 neighbour_shares = hn::Zero(i32);
      I32 centre_shares = hn::Zero(i32);
#pragma GCC unroll 3
      for (int band = 0; band < kBands; ++band) {
        int32_t* at = lines + band * pitch + x;
        const WeightedLanes weighted = weigh<kScale>(hn::Load(i32, at), weights[band], band);
        hn::Store(weighted.signal, i32, at);
        neighbour_shares = hn::Add(neighbour_shares, weighted.neighbour_share);
        centre_shares = hn::Add(centre_shares, weighted.centre_share);
      }
      hn::Store(neighbour_shares, i32, lines + kNeighbourShares * pitch + x);
      hn::Store(hn::Sub(centre_shares, neighbour_shares), i32, lines + kCentreExcess * pitch + x);
    }
  }

  /// Calls `add(x, inside, totals)` over the region's columns, then rounds the row's three totals into
  /// `sums`.
  template <class Add>
  HWY_INLINE void sum_row(int part, std::span<Sum> sums, Add add) const {
    std::array<U64, kBands> totals = {hn::Zero(u64), hn::Zero(u64), hn::Zero(u64)};
    const int end = scale_.region.right - scale_.needed.left;
    for (int x = scale_.region.left - scale_.needed.left; x < end; x += kLanes32) {
      add(x, hn::VecFromMask(i32, hn::Lt(hn::Iota(i32, 0), hn::Set(i32, end - x))), totals);
    }
    for (int band = 0; band < kBands; ++band) {
      const int i = adm::sum_index(part, band);
      sums[i] += numeric::round_shift(total(totals[band]), scale_.row_shifts[i]);
    }
  }

  /// For the row that was transformed last.
  void sum_reference(std::span<Sum> sums) const {
    const int shift = scale_.term_shifts[adm::sum_index(adm::kReference, 0)];
    sum_row(adm::kReference, sums, [&](int x, I32 inside, auto& totals) HWY_ATTR {
#pragma GCC unroll 3
      for (int band = 0; band < kBands; ++band) {
        totals[band] =
            hn::Add(totals[band],
                    reference_terms<kScale>(hn::And(inside, hn::LoadU(i32, details_[0][band] + x)), shift));
      }
    });
  }

  void sum_masked(int y, int part, std::span<Sum> sums) {
    const int masker = 1 - part;
    std::array<const int32_t*, 3> shares;
    for (int dy = -1; dy <= 1; ++dy)
      shares[dy + 1] = ring(adm::neighbour(y, dy, scale_.band.height), masker, kNeighbourShares);
    const int32_t* const centre_excess = ring(y, masker, kCentreExcess);
    const int32_t* const signals = ring(y, part, 0);
    const int* const shifts = &scale_.term_shifts[adm::sum_index(part, 0)];
    sum_row(part, sums, [&](int x, I32 inside, auto& totals) HWY_ATTR {
      I32 threshold = hn::LoadU(i32, centre_excess + x);
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k)
        threshold = hn::Add(threshold, hn::LoadU(i32, shares[k / 3] + x + k % 3 - 1));
      std::array<U32, kBands> above;
#pragma GCC unroll 3
      for (int band = 0; band < kBands; ++band) {
        const I32 signal = hn::LoadU(i32, signals + ptrdiff_t{band} * pitch_ + x);
        above[band] = hn::And(hn::BitCast(u32, inside), excess<kScale>(signal, threshold, band));
      }
#pragma GCC unroll 3
      for (int band = 0; band < kBands; ++band) {
        totals[band] = hn::Add(totals[band], masked_terms<kScale>(above[band], band, shifts[band]));
      }
    });
  }

  const Level& level_;
  const adm::Scale& scale_;
  int width_;
  int pitch_;
  std::array<WaveletRows<kScale>, 2> wavelets_;
  AlignedBuffer<int32_t> memory_;
  std::array<DetailRows, 2> details_;
};

/// The approximation bands of every scale but the last, as [scale][picture][limb].
struct Approximations {
  adm::Settings settings;
  std::array<std::array<std::array<std::vector<uint16_t>, 2>, 2>, adm::kScales> limbs;
};

void sum_frame(Approximations& state, const Frames& frames, std::span<Sum> sums) {
  constexpr std::array kPasses = {StripPass<0>::run, StripPass<1>::run, StripPass<2>::run, StripPass<3>::run};
  const Format& format = state.settings.format;
  const auto first_input = [&](const Plane& plane) {
    return WaveletInput{{Source::of(plane, format.depth, kSignBit, adm::kBorder)}, whole(format.size)};
  };
  Level level{
      &state.settings, {first_input(frames[0].reference[0]), first_input(frames[0].distorted[0])}, {}};
  for (int s = 0; s < adm::kScales; ++s) {
    const adm::Scale& scale = state.settings.scales[s];
    for (int i = 0; i < 4; ++i) level.approximation[i / 2][i % 2] = state.limbs[s][i / 2][i % 2].data();
    sum_tiles(scale.needed, {scale.needed.width(), kStripRows},
              sums.subspan(size_t{adm::kSumsPerScale} * s, adm::kSumsPerScale),
              [&](Rect strip, std::span<Sum> own) { kPasses[s](level, strip, own); });
    for (int i = 0; i < 4; ++i) {
      const Plane stored{level.approximation[i / 2][i % 2],
                         ptrdiff_t{2} * padded_width(scale),
                         {scale.needed.width(), scale.needed.height()}};
      level.inputs[i / 2].limbs[i % 2] = {.plane = stored, .border = adm::kBorder};
      level.inputs[i / 2].area = scale.needed;
    }
  }
}

std::unique_ptr<HostKernel> make_adm(const adm::Settings& settings) {
  Approximations state{settings, {}};
  for (int s = 0; s + 1 < adm::kScales; ++s) {
    const size_t values =
        static_cast<size_t>(padded_width(settings.scales[s])) * settings.scales[s].needed.height();
    for (auto& picture : state.limbs[s]) {
      for (int limb = 0; limb < input_limbs(s + 1); ++limb) picture[limb].resize(values);
    }
  }
  return host_kernel(std::move(state), sum_frame);
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_adm);

std::unique_ptr<HostKernel> adm::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_adm)(settings);
}

}  // namespace twinproof::video
#endif
