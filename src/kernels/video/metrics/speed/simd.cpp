// Conversion, resize and shrink are one pass over just the rows that the shrink reads, 9 of 16 by default.
// All later planes are 256 times smaller than the picture. The 325 moments of a plane are 41 lagged products,
// each summed once and then slid from place to place.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/speed/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/video/metrics/speed/factorise.h"
#include "kernels/video/metrics/speed/sampling.h"
#include "kernels/video/simd/lanewise-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace lanewise;
using namespace speed;

#include "kernels/video/metrics/speed/formulas-inl.h"
#include "kernels/video/metrics/speed/simd_detail-inl.h"

constexpr int kLanes64 = kLanes32 / 2;
constexpr int kLagsAcross = 2 * kSide - 1;
constexpr int kLags = (kLagsAcross * kLagsAcross + 1) / 2;  // from a place to itself or a later one

/// The sum of a[x] · b[x] for x below `count`. Both rows are padded to whole vectors.
HWY_INLINE Moment dot(const int32_t* a, const int32_t* b, int count) {
  U64 high = hn::Zero(u64);
  U64 low = hn::Zero(u64);
  const auto add = [&](I32 p, I32 q) HWY_ATTR {
    for (const auto product : {hn::MulEven(p, q), hn::MulEven(odd_lanes(p), odd_lanes(q))}) {
      high = hn::Add(high, hn::BitCast(u64, hn::ShiftRight<32>(product)));
      low = hn::Add(low, hn::And(hn::BitCast(u64, product), hn::Set(u64, 0xFFFFFFFF)));
    }
  };
  int x = 0;
  for (; x + kLanes32 < count; x += kLanes32) add(hn::LoadU(i32, a + x), hn::LoadU(i32, b + x));
  add(hn::IfThenElseZero(hn::FirstN(i32, count - x), hn::LoadU(i32, a + x)), hn::LoadU(i32, b + x));
  return {total(high), total(low)};
}

class Twin final : public HostKernel {
 public:
  explicit Twin(const Settings& settings)
      : settings_(settings),
        shrinker_(settings),
        pitch_(settings.shrunk().width + kLanes32),
        ones_(pitch_, 1),
        planes_(settings.planes()) {
    const size_t samples = static_cast<size_t>(pitch_) * settings.shrunk().height;
    for (Stages& plane : planes_) {
      plane.shrunk.resize(samples);
      plane.detail.resize(samples);
      plane.quantised.resize(samples);
    }
  }

  void sum(const Frames& frames, std::span<Sum> sums) override {
    // In each stage a tile's column is a plane or a pair.
    const auto stage = [&](Size area, int rows, auto run) { sum_tiles(whole(area), {1, rows}, sums, run); };
    const int planes = settings_.planes();
    stage({planes, settings_.shrunk().height}, 8, [&](Rect tile, std::span<Sum>) {
      with_sample_type(settings_.depth, [&]<class Sample>(Sample) {
        shrinker_.shrink<Sample>(signal_of(settings_, frames, tile.left), tile.top, tile.bottom,
                                 planes_[tile.left].shrunk.data(), pitch_);
      });
    });
    stage({planes, settings_.cropped().height}, 16, [&](Rect tile, std::span<Sum>) {
      Stages& plane = planes_[tile.left];
      remove_local_mean(settings_, plane.shrunk.data(), tile.top, tile.bottom, plane.detail.data(),
                        plane.quantised.data(), pitch_);
    });
    stage({planes, kLags + 1}, 7, [&](Rect tile, std::span<Sum>) {
      for (int lag = tile.top; lag < tile.bottom; ++lag) sum_lag(planes_[tile.left], lag);
    });
    stage({planes, 1}, 1, [&](Rect tile, std::span<Sum> own) {
      fit(planes_[tile.left], own.subspan(tile.left / 2 * kSumsPerPair));
    });
    const std::array singular = {sums[kSingular], sums[(settings_.pairs() - 1) * kSumsPerPair + kSingular]};
    stage({settings_.pairs(), settings_.blocks().height}, 4, [&](Rect tile, std::span<Sum> own) {
      if (singular[tile.left] == 0) sum_blocks(tile, own.subspan(tile.left * kSumsPerPair));
    });
  }

 private:
  struct Stages {
    std::vector<float> shrunk;
    std::vector<float> detail;
    std::vector<int32_t> quantised;
    Moments moments{};
    Model<double> model{};
  };

  /// The moments of all pairs of places that lie this lag apart. The last lag pairs every place with 1.
  void sum_lag(Stages& plane, int lag) const {
    const bool unit = lag == kLags;
    const int dx = unit ? 0 : (lag + kSide - 1) % kLagsAcross - (kSide - 1);
    const int dy = unit ? 0 : (lag + kSide - 1) / kLagsAcross;
    const Rect places{std::max(-dx, 0), 0, kSide - std::max(dx, 0), kSide - dy};
    const Size windows = settings_.windows();
    Moment sums[kSide][kSide] = {};
    for (int y = 0; y < windows.height + places.bottom - 1; ++y) {
      const int32_t* a = &plane.quantised[y * pitch_ + places.left];
      const int32_t* b = unit ? ones_.data() : a + dy * pitch_ + dx;
      Moment row = dot(a, b, windows.width);
      for (int i = 0; i < places.width(); ++i) {
        for (int top = std::max(y - windows.height + 1, 0); top <= std::min(y, places.bottom - 1); ++top)
          sums[top][places.left + i] += row;
        row -= Moment::of(a[i], b[i]);
        row += Moment::of(a[i + windows.width], b[i + windows.width]);
      }
    }
    for (int j = 0; j < kPlaces; ++j) {
      if (places.has(j % kSide, j / kSide))
        plane.moments[j][unit ? kUnitPlace : j + dy * kSide + dx] = sums[j / kSide][j % kSide];
    }
  }

  void fit(Stages& plane, std::span<Sum> sums) const {
    for (const auto& row : plane.moments) {
      for (const Moment& moment : row) sums[kMoments] += moment.limb_total();
    }
    if (!fit_alone(plane.moments, static_cast<int>(settings_.windows().area()), plane.model))
      ++sums[kSingular];
  }

  /// yᵀK⁻¹y of `count` blocks from column x on, one in each lane.
  std::array<double, kLanes64> quadratic_forms(const Stages& plane, int x, int y, int count) const {
    HWY_ALIGN double rests[kPlaces][kLanes64];
    for (int lane = 0; lane < kLanes64; ++lane) {
      const float* block = &plane.detail[kSide * (y * pitch_ + x + std::min(lane, count - 1))];
      for (int j = 0; j < kPlaces; ++j) rests[j][lane] = block[j / kSide * pitch_ + j % kSide];
    }
    F64 sum = hn::Zero(f64);
    for (int i = 0; i < kPlaces; ++i) {
      const double* factors = plane.model.factors[i].data();
      const F64 rest = hn::Load(f64, rests[i]);
      const F64 solution = hn::Mul(rest, hn::Set(f64, factors[i]));
      sum = hn::Add(sum, hn::Mul(rest, solution));
      for (int j = i + 1; j < kPlaces; ++j)
        hn::Store(hn::Sub(hn::Load(f64, rests[j]), hn::Mul(hn::Set(f64, factors[j]), solution)), f64,
                  rests[j]);
    }
    std::array<double, kLanes64> forms;
    hn::StoreU(sum, f64, forms.data());
    return forms;
  }

  void sum_blocks(Rect tile, std::span<Sum> sums) const {
    const Stages& reference = planes_[2 * tile.left];
    const Stages& distorted = planes_[2 * tile.left + 1];
    const Weighting& weighting = settings_.weighting;
    for (int y = tile.top; y < tile.bottom; ++y) {
      for (int x = 0; x < settings_.blocks().width; x += kLanes64) {
        const int count = std::min(settings_.blocks().width - x, kLanes64);
        const auto r = quadratic_forms(reference, x, y, count);
        const auto d = quadratic_forms(distorted, x, y, count);
        for (int i = 0; i < count; ++i) {
          const auto [whole, fraction] =
              term_of<double>(block_of(r[i], reference.model.spectrum, weighting.noise),
                              block_of(d[i], distorted.model.spectrum, weighting.noise), weighting);
          sums[kWholes] += whole;
          sums[kFractions] += fraction;
        }
      }
    }
  }

  Settings settings_;
  Shrinker shrinker_;
  int pitch_;  // of every small plane, with room for a vector after the last sample
  std::vector<int32_t> ones_;
  std::vector<Stages> planes_;
};

std::unique_ptr<HostKernel> make_speed(const Settings& settings) { return std::make_unique<Twin>(settings); }

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_speed);

std::unique_ptr<HostKernel> speed::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_speed)(settings);
}

}  // namespace twinproof::video
#endif
