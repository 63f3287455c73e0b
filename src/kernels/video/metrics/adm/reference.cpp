#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/adm/formulas.h"

namespace twinproof::video::adm {
namespace {

using Values = Grid<int32_t>;

struct Bands {
  Values approximation;
  Grid<Details> details;
};

Bands wavelet(const Values& input, int scale) {
  const Size size = input.size();
  const Size band{(size.width + 1) / 2, (size.height + 1) / 2};
  const auto vertical = [&](Filter filter) {
    return Values::of({size.width, band.height}, [&](int x, int y) {
      const auto at = [&](int k) -> int64_t { return input(x, mirror(2 * y - 1 + k, size.height, kBorder)); };
      return transform(filter, vertical_shift(scale), at(0), at(1), at(2), at(3));
    });
  };
  const auto horizontal = [&](const Values& rows, Filter filter, int x, int y) {
    const auto at = [&](int k) -> int64_t { return rows(mirror(2 * x - 1 + k, size.width, kBorder), y); };
    return transform(filter, horizontal_shift(scale), at(0), at(1), at(2), at(3));
  };
  const Values low = vertical(kLow);
  const Values high = vertical(kHigh);
  return {Values::of(band, [&](int x, int y) { return horizontal(low, kLow, x, y); }),
          Grid<Details>::of(band, [&](int x, int y) {
            return Details{horizontal(high, kLow, x, y), horizontal(low, kHigh, x, y),
                           horizontal(high, kHigh, x, y)};
          })};
}

/// The restored and the additive part of one position, weighted.
using Parts = std::array<std::array<Weighted, kBands>, kMaskedParts>;

template <int kScale>
Parts split(const Settings& settings, const Details& o, const Details& t) {
  const bool is_aligned = aligned<double>(o, t);
  Parts parts;
  for (int band = 0; band < kBands; ++band) {
    int32_t restored = scaled_to_distorted<kScale>(o[band], t[band]);
    if (is_aligned) restored = with_gain(restored, t[band], settings.gain_limit);
    const int32_t weight = settings.scales[kScale].weights[band];
    parts[kRestored][band] = weigh<kScale>(restored, weight, band);
    parts[kAdditive][band] = weigh<kScale>(t[band] - restored, weight, band);
  }
  return parts;
}

int32_t threshold(const Grid<Parts>& parts, int masker, int x, int y) {
  int32_t sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      const Parts& there =
          parts(mirror(x + dx, parts.size().width, kBorder), mirror(y + dy, parts.size().height, kBorder));
      for (const Weighted& band : there[masker])
        sum += dx == 0 && dy == 0 ? band.centre_share : band.neighbour_share;
    }
  }
  return sum;
}

template <int kScale>
void sum_scale(const Settings& settings, const Grid<Details>& o, const Grid<Details>& t,
               std::span<Sum> sums) {
  const Scale& scale = settings.scales[kScale];
  const auto parts =
      Grid<Parts>::of(scale.band, [&](int x, int y) { return split<kScale>(settings, o(x, y), t(x, y)); });
  for (int y = scale.region.top; y < scale.region.bottom; ++y) {
    std::array<Sum, kSumsPerScale> row{};
    for (int x = scale.region.left; x < scale.region.right; ++x) {
      for (int part = 0; part < (settings.with_additive ? kMaskedParts : 1); ++part) {
        const int32_t masking = threshold(parts, 1 - part, x, y);
        for (int band = 0; band < kBands; ++band) {
          const int i = sum_index(part, band);
          row[i] += masked_term<kScale>(parts(x, y)[part][band].signal, masking, band, scale.term_shifts[i]);
        }
      }
      for (int band = 0; band < kBands; ++band) {
        const int i = sum_index(kReference, band);
        row[i] += reference_term<kScale>(o(x, y)[band], scale.term_shifts[i]);
      }
    }
    for (int i = 0; i < kSumsPerScale; ++i) sums[i] += round_shift(row[i], scale.row_shifts[i]);
  }
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  constexpr std::array kSumScale = {sum_scale<0>, sum_scale<1>, sum_scale<2>, sum_scale<3>};
  const int depth = settings.format.depth;
  const auto centred = [&](const Plane& plane) {
    return Values::of(plane.size,
                      [&](int x, int y) { return (sample_at(plane, depth, x, y) << (16 - depth)) - 32768; });
  };
  Bands o{centred(frames[0].reference[0]), Grid<Details>()};
  Bands t{centred(frames[0].distorted[0]), Grid<Details>()};
  for (int scale = 0; scale < kScales; ++scale) {
    o = wavelet(o.approximation, scale);
    t = wavelet(t.approximation, scale);
    kSumScale[scale](settings, o.details, t.details, sums.subspan(size_t{kSumsPerScale} * scale));
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::adm
