// The SIMD twin's window counts and contrasts, for a tile that is swept from top to bottom.
//
// Each code has a row of counts, one for the window around each column. Flat areas come in runs, so the work
// is by runs too: one that enters or leaves the windows adds a trapezoid to its code's row, and the centres
// of one code in a vector read their counts with plain loads. Nothing is done where the same code enters and
// leaves.
#if defined(TWINPROOF_CAMBI_SIMD_WINDOWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TWINPROOF_CAMBI_SIMD_WINDOWS_INL_H
#undef TWINPROOF_CAMBI_SIMD_WINDOWS_INL_H
#else
#define TWINPROOF_CAMBI_SIMD_WINDOWS_INL_H
#endif

#include <hwy/aligned_allocator.h>

#include <bit>
#include <utility>

#include "kernels/video/metrics/cambi/formulas.h"
#include "kernels/video/simd/lanewise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE::banding {

using namespace lanewise;
#include "kernels/video/metrics/cambi/formulas-inl.h"

/// A key is the code of a pixel that some window needs to count, or else this.
constexpr uint16_t kNoKey = 0xFFFF;

/// Rows of keys are whole blocks, each of which is one word of flags.
constexpr int kBlock = 64;

using Mask16 = hn::Mask<decltype(u16)>;

/// A bit for each lane. It goes through bytes since Highway would use pext for 16-bit lanes, which takes
/// some processors dozens of cycles.
HWY_INLINE uint64_t flags(Mask16 mask) {
  static_assert(std::endian::native == std::endian::little);
  const hn::Rebind<int8_t, decltype(i16)> i8;
  const auto bytes = hn::DemoteTo(i8, hn::BitCast(i16, hn::VecFromMask(u16, mask)));
  uint64_t bits = 0;
  hn::StoreMaskBits(i8, hn::MaskFromVec(bytes), reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

/// A range of codes. Pixels with kTextured, and kNoKey, are negative as int16 and so in none.
class CodeRange {
 public:
  CodeRange() = default;
  CodeRange(int darkest, int brightest)
      : below_(hn::Set(i16, static_cast<int16_t>(std::max(darkest, 0) - 1))),
        above_(hn::Set(i16, static_cast<int16_t>(brightest + 1))) {}

  HWY_INLINE Mask16 has(U16 pixels) const {
    const auto codes = hn::BitCast(i16, pixels);
    return hn::RebindMask(u16, hn::And(hn::Gt(codes, below_), hn::Gt(above_, codes)));
  }

 private:
  hn::Vec<decltype(i16)> below_;
  hn::Vec<decltype(i16)> above_;
};

/// Uninitialised.
template <class T>
hwy::AlignedFreeUniquePtr<T[]> scratch(size_t count) {
  auto memory = hwy::AllocateAligned<T>(count);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

constexpr int halo_of(int radius) { return numeric::round_up(radius, kLanes16); }

class Windows {
 public:
  /// Rows of keys have `span` columns and start halo_of(radius) left of the tile; the key before can be read.
  Windows(const cambi::Steps& steps, const float* reciprocals, int radius, int span)
      : step_count_(steps.count),
        reciprocals_(reciprocals),
        halo_(halo_of(radius)),
        span_(span),
        length_(span + 2 * halo_),
        memory_(scratch<uint16_t>((cambi::kLargestCode + 2) * length_)),
        unused_(memory_.get()) {
    rows_.fill(zeroed_row());
    for (int i = 0; i < 2 * (halo_ + kLanes16); ++i)
      ramp_[i] = static_cast<uint16_t>(std::clamp(i - kLanes16 - halo_ + radius + 1, 0, 2 * radius + 1));
    for (int d = 1; d <= cambi::kMostSteps; ++d) {
      takes_part_[d] = {steps.of_size[d].darkest, steps.of_size[d].brightest};
      weights_[d] = steps.of_size[d].weight;
    }
  }

  /// Moves every window down by one row.
  void slide(const uint16_t* entering, const uint16_t* leaving) {
    for (int x = 0; x < span_; x += kBlock) {
      const uint64_t changed = ~equal_keys(entering + x, leaving + x);
      if (changed == 0) continue;
      add_runs<+1>(entering, x, changed);
      add_runs<-1>(leaving, x, changed);
    }
  }

  /// The contrasts of the vector of centres at `keys`, which is column x of the tile. Those that are not in
  /// `scored` get 0.
  HWY_INLINE std::array<Real, 2> contrasts(const uint16_t* keys, int x, uint64_t scored) const {
    const U16 centres = hn::Load(u16, keys);
    std::array<Real, 2> best = {0.0F, 0.0F};
    for (int first = 1; first <= step_count_; first += cambi::kStepsAtOnce) {
      const Counts counts = counts_of(keys, 2 * halo_ + x, scored, first);
      // Each of the first steps is heavier than the one before by far more than any rounding, so it beats a
      // smaller step that has no more pixels.
      U16 beaten = hn::Zero(u16);
#pragma GCC unroll 4
      for (int i = cambi::kStepsAtOnce - 1; i >= 0; --i) {
        const U16 other = hn::IfThenElseZero(takes_part_[first + i].has(centres), counts.other[i]);
        const U16 most = hn::Max(other, beaten);
        if (hn::AllTrue(u16, hn::Eq(most, beaten))) continue;
        if (first == 1) beaten = most;
        const Real weight = weights_[first + i];
        best[0] = larger(best[0], step_contrast(weight, lower(counts.own), lower(other), reciprocals_));
        best[1] = larger(best[1], step_contrast(weight, upper(counts.own), upper(other), reciprocals_));
      }
    }
    return best;
  }

 private:
  struct Counts {
    U16 own;
    U16 other[cambi::kStepsAtOnce];
  };

  static constexpr hn::Half<decltype(u16)> kHalf{};
  static HWY_INLINE Integer lower(U16 v) { return hn::PromoteTo(i32, hn::LowerHalf(kHalf, v)); }
  static HWY_INLINE Integer upper(U16 v) { return hn::PromoteTo(i32, hn::UpperHalf(kHalf, v)); }

  static HWY_INLINE uint64_t equal_keys(const uint16_t* a, const uint16_t* b) {
    uint64_t equal = 0;
    for (int x = 0; x < kBlock; x += kLanes16)
      equal |= flags(hn::Eq(hn::LoadU(u16, a + x), hn::LoadU(u16, b + x))) << x;
    return equal;
  }

  static HWY_INLINE uint64_t missing_keys(const uint16_t* keys) {
    uint64_t missing = 0;
    for (int x = 0; x < kBlock; x += kLanes16)
      missing |= flags(hn::Eq(hn::Load(u16, keys + x), hn::Set(u16, kNoKey))) << x;
    return missing;
  }

  uint16_t* zeroed_row() {
    std::fill_n(unused_, length_, 0);
    return std::exchange(unused_, unused_ + length_);
  }

  /// Runs are cut at the ends of vectors, so that each touches the same number of them.
  template <int kSign>
  HWY_INLINE void add_runs(const uint16_t* keys, int block, uint64_t changed) {
    constexpr uint64_t kFirstLanes = ~uint64_t{0} / ((uint64_t{1} << kLanes16) - 1);
    const uint64_t live = changed & ~missing_keys(keys + block);
    if (live == 0) return;
    const uint64_t continued = live & live << 1 & equal_keys(keys + block, keys + block - 1) & ~kFirstLanes;
    const int touched = 2 * halo_ + kLanes16;
    uint64_t ends = live & ~(continued >> 1);
    for (uint64_t starts = live & ~continued; starts != 0; starts &= starts - 1, ends &= ends - 1) {
      const unsigned first = std::countr_zero(starts);
      const unsigned last = std::countr_zero(ends);
      uint16_t*& row = rows_[cambi::kMostSteps + keys[block + first]];
      if (kSign > 0 && HWY_UNLIKELY(row == memory_.get())) row = zeroed_row();
      uint16_t* counts = row + block + first / kLanes16 * kLanes16;
      const uint16_t* rising = ramp_ + kLanes16 - first % kLanes16;
      const uint16_t* falling = ramp_ + kLanes16 - 1 - last % kLanes16;
      if (kSign < 0) std::swap(rising, falling);
      for (int x = 0; x < touched; x += kLanes16) {
        const U16 trapezoid = hn::Sub(hn::LoadU(u16, rising + x), hn::LoadU(u16, falling + x));
        hn::Store(hn::Add(hn::Load(u16, counts + x), trapezoid), u16, counts + x);
      }
    }
  }

  /// For the steps from `first` on: one round for each code among the `pending` centres.
  HWY_INLINE Counts counts_of(const uint16_t* keys, int column, uint64_t pending, int first) const {
    const U16 zero = hn::Zero(u16);
    Counts counts{zero, {zero, zero, zero, zero}};
    do {
      const uint16_t code = keys[std::countr_zero(pending)];
      const Mask16 here = hn::Eq(hn::Load(u16, keys), hn::Set(u16, code));
      pending &= ~flags(here);
      const uint16_t* const* rows = &rows_[cambi::kMostSteps + code];
      counts.own = hn::IfThenElse(here, hn::Load(u16, rows[0] + column), counts.own);
      for (int i = 0; i < cambi::kStepsAtOnce; ++i) {
        const U16 other =
            hn::Max(hn::Load(u16, rows[first + i] + column), hn::Load(u16, rows[-first - i] + column));
        counts.other[i] = hn::IfThenElse(here, other, counts.other[i]);
      }
    } while (pending != 0);
    return counts;
  }

  int step_count_;
  const float* reciprocals_;
  int halo_;
  int span_;
  int length_;  // of a row of counts, which starts two halos left of the tile
  hwy::AlignedFreeUniquePtr<uint16_t[]> memory_;
  uint16_t* unused_;
  /// By code. Those not seen yet share the first row of `memory_`, which stays zero.
  std::array<uint16_t*, cambi::kLargestCode + 1 + 2 * cambi::kMostSteps> rows_;
  /// From element kLanes16 − k on: how many of the columns from k on are in each window, starting a halo left
  /// of column 0.
  uint16_t ramp_[2 * (halo_of(cambi::kWidestWindow / 2) + kLanes16)];
  CodeRange takes_part_[cambi::kMostSteps + 1];
  float weights_[cambi::kMostSteps + 1];
};

}  // namespace twinproof::video::HWY_NAMESPACE::banding
HWY_AFTER_NAMESPACE();

#endif
