// One pass for each scale, from samples to sums; only the approximation bands are whole planes, and only
// Geometry::needed of each is computed. A tile goes down its rows and keeps the last three for the masking.
// Terms are made in vectors, and their mantissas added one by one into a cell for each exponent.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/video/metrics/float_adm/simd.cpp"
#include <hwy/foreach_target.h>

#include <vector>

#include "kernels/video/metrics/float_adm/level.h"
#include "kernels/video/simd/centred-inl.h"
#include "kernels/video/simd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace twinproof::video::HWY_NAMESPACE {
namespace {

using namespace centred;
using namespace float_adm;

#include "kernels/video/metrics/float_adm/formulas-inl.h"

/// With its ring of neighbours, a row is a whole number of vectors.
constexpr Size kTile{190, 64};
constexpr int kPitch = kTile.width + 2 + 16;
static_assert(kLanes32 <= 16);

/// Index i of a row is column `tile.left − 1 + i` of the band.
class TilePass {
 public:
  TilePass(const Level& level, Rect tile)
      : level_(level),
        scale_(level.scale),
        tile_(tile),
        span_(numeric::round_up(tile.width() + 2, kLanes32)) {}

  void run(Sum* digits) {
    const int first = std::max(tile_.top - 1, scale_.needed.top);
    for (int picture = 0; picture < kPictures; ++picture) read_pair(picture, 2 * first - 1);
    for (int y = first; y <= tile_.bottom; ++y) {
      if (y < scale_.needed.bottom) {
        for (int picture = 0; picture < kPictures; ++picture) transform(picture, y);
        if (scale_.region.width() > 0) split_row(y);
      }
      if (!tile_.has_row(y - 1) || !scale_.region.has_row(y - 1)) continue;
      scale_.is_cubic() ? sum_row<true>(y - 1) : sum_row<false>(y - 1);
    }
    for (int i = 0; i < kSumsPerScale; ++i) {
      for (int shift = 0; shift < kShifts; ++shift) {
        if (cells_[i][shift] != 0) add_shifted(digits + i * kDigits, cells_[i][shift], shift);
      }
    }
  }

 private:
  struct Row {
    float parts[kSumsPerScale][kPitch];
    float shares[kMaskedParts * kBands][kPitch];  // for a neighbour
  };

  float* input(int picture, int y) { return inputs_[picture][y & 3]; }
  Row& row(int y) { return rows_[mirror(y, scale_.band.height, kBorder) % 3]; }

  void read_pair(int picture, int first) {
    for (const int y : {first, first + 1}) {
      read_row(level_.sources[picture], kBorder, y - level_.stored.top,
               2 * tile_.left - 3 - level_.stored.left, 2 * (span_ + kLanes32), input(picture, y));
    }
  }

  void transform(int picture, int y) {
    read_pair(picture, 2 * y + 1);
    const std::array<const float*, 4> in = {input(picture, 2 * y - 1), input(picture, 2 * y),
                                            input(picture, 2 * y + 1), input(picture, 2 * y + 2)};
    const auto down = [&](int x) HWY_ATTR {
      return Window{load(in[0] + x), load(in[1] + x), load(in[2] + x), load(in[3] + x)};
    };
    const auto put = [](Real first, Real second, float(&to)[2][kPitch], int i) HWY_ATTR {
      store(evens(first, second), to[0] + i);
      store(odds(first, second), to[1] + i);
    };
    for (int i = 0, end = span_; i <= end; i += kLanes32) {
      const Window first = down(2 * i);
      const Window second = down(2 * i + kLanes32);
      put(low_pass(first), low_pass(second), low_, i);
      put(high_pass(first), high_pass(second), high_, i);
    }
    const auto across = [](const float(&from)[2][kPitch], int i) HWY_ATTR {
      return Window{load(from[0] + i), load(from[1] + i), load(from[0] + i + 1), load(from[1] + i + 1)};
    };
    for (int i = 0, end = span_; i < end; i += kLanes32) {
      const Window low = across(low_, i);
      const Details bands = details(low, across(high_, i));
      store(low_pass(low), approximation_ + i);
      for (int band = 0; band < kBands; ++band) store(bands[band], details_[picture][band] + i);
    }
    if (level_.approximations[picture] != nullptr && tile_.has_row(y)) {
      std::copy_n(approximation_ + 1, tile_.width(), level_.approximation(picture, tile_.left, y));
    }
  }

  void split_row(int y) {
    Row& to = row(y);
    const Scale scale = scale_;
    for (int i = 0, end = span_; i < end; i += kLanes32) {
      const auto at = [&](const float(&from)[kBands][kPitch]) HWY_ATTR {
        return Details{load(from[0] + i), load(from[1] + i), load(from[2] + i)};
      };
      const Details o = at(details_[0]);
      const Details t = at(details_[1]);
      const Truth is_aligned = aligned(o, t);
      HWY_UNROLL(3)
      for (int band = 0; band < kBands; ++band) {
        const Parts parts = split(o[band], t[band], is_aligned, scale.weights[band], scale.gain_limit);
        for (int part = 0; part <= kReference; ++part)
          store(parts[part], to.parts[sum_index(part, band)] + i);
        for (int part = 0; part < kMaskedParts; ++part) {
          store(scale.neighbour_share * parts[part], to.shares[sum_index(part, band)] + i);
        }
      }
    }
    for (const int x : {tile_.left - 1, tile_.right}) {
      const int inside = mirror(x, scale.band.width, kBorder);
      for (auto& shares : to.shares) shares[x - tile_.left + 1] = shares[inside - tile_.left + 1];
    }
  }

  template <bool kCubic>
  void sum_row(int y) {
    const std::array<const Row*, 3> rows = {&row(y - 1), &row(y), &row(y + 1)};
    const int first = std::max(tile_.left, scale_.region.left) - tile_.left + 1;
    const int count = std::min(tile_.right, scale_.region.right) - tile_.left + 1 - first;
    const Real centre_share = scale_.centre_share;
    const Real norm = scale_.norm;
    for (int part = 0; part <= kReference; ++part) {
      for (int i = 0; i < count; i += kLanes32) {
        const auto of_band = [&](int band) HWY_ATTR {
          const int masker = sum_index(1 - part, band);
          return band_threshold(centre_share * load(rows[1]->parts[masker] + first + i),
                                [&](int dx, int dy)
                                    HWY_ATTR { return load(rows[1 + dy]->shares[masker] + first + i + dx); });
        };
        const Real threshold = part == kReference ? Real(0.0F) : of_band(0) + of_band(1) + of_band(2);
        for (int band = 0; band < kBands; ++band) {
          const int sum = sum_index(part, band);
          const Term term = term_of(excess(load(rows[1]->parts[sum] + first + i), threshold), kCubic, norm);
          store(term.mantissa, mantissas_[sum] + i);
          store(term.shift, shifts_[sum] + i);
        }
      }
    }
    // Neighbours often share a cell; taking the nine sums in turn hides the wait for it.
    for (int i = 0; i < count; ++i) {
      HWY_UNROLL(9)
      for (int sum = 0; sum < kSumsPerScale; ++sum) {
        cells_[sum][shifts_[sum][i]] += static_cast<uint32_t>(mantissas_[sum][i]);
      }
    }
  }

  HWY_ALIGN float inputs_[kPictures][4][2 * kPitch] = {};
  HWY_ALIGN float low_[2][kPitch] = {};  // the vertical pass, at alternate columns
  HWY_ALIGN float high_[2][kPitch] = {};
  HWY_ALIGN float approximation_[kPitch] = {};
  HWY_ALIGN float details_[kPictures][kBands][kPitch] = {};
  HWY_ALIGN Row rows_[3] = {};
  HWY_ALIGN int32_t mantissas_[kSumsPerScale][kPitch] = {};
  HWY_ALIGN int32_t shifts_[kSumsPerScale][kPitch] = {};
  Sum cells_[kSumsPerScale][kShifts] = {};
  const Level& level_;
  const Scale& scale_;
  Rect tile_;
  int span_;  // the tile's width with its neighbours, in whole vectors
};

struct Pyramid {
  Settings settings;
  std::array<std::array<std::vector<float>, kPictures>, kScales - 1> approximations;

  Approximations of(int scale) {
    if (scale + 1 == kScales) return {};
    return {approximations[scale][0].data(), approximations[scale][1].data()};
  }
};

void sum_frame(Pyramid& pyramid, const Frames& frames, std::span<Sum> sums) {
  Level level = Level::first(pyramid.settings, frames[0], pyramid.of(0));
  for (int scale = 0; scale < kScales; ++scale) {
    if (scale > 0) level = level.next(pyramid.settings.scales[scale], pyramid.of(scale));
    sum_tiles(level.scale.needed, kTile, sums.subspan(scale * kDigitsPerScale, kDigitsPerScale),
              [&](Rect tile, std::span<Sum> own) { TilePass(level, tile).run(own.data()); });
  }
  for (int i = 0; i < kScales * kSumsPerScale; ++i) carry(&sums[i * kDigits]);
}

std::unique_ptr<HostKernel> make_float_adm(const Settings& settings) {
  Pyramid pyramid{settings, {}};
  for (int scale = 0; scale + 1 < kScales; ++scale) {
    for (auto& band : pyramid.approximations[scale]) band.resize(stored_values(settings.scales[scale]));
  }
  return host_kernel(std::move(pyramid), sum_frame);
}

}  // namespace
}  // namespace twinproof::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinproof::video {

HWY_EXPORT(make_float_adm);

std::unique_ptr<HostKernel> float_adm::make_simd(const Settings& settings) {
  return HWY_DYNAMIC_DISPATCH(make_float_adm)(settings);
}

}  // namespace twinproof::video
#endif
