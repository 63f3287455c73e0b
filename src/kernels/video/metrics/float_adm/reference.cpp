#include "kernels/video/core/centred_grid.h"

#include "kernels/video/metrics/float_adm/formulas.h"

namespace twinproof::video::float_adm {
namespace {

using Values = Grid<float>;

struct Bands {
  Values approximation;
  Grid<Details> details;
};

Bands wavelet(const Values& input) {
  const Size size = input.size();
  const Size band{(size.width + 1) / 2, (size.height + 1) / 2};
  const auto down = [&](int x, int y) {
    const auto at = [&](int k) { return input(x, mirror(2 * y - 1 + k, size.height, kBorder)); };
    return Window{at(0), at(1), at(2), at(3)};
  };
  const auto across = [&](const Values& rows, int x, int y) {
    const auto at = [&](int k) { return rows(mirror(2 * x - 1 + k, size.width, kBorder), y); };
    return Window{at(0), at(1), at(2), at(3)};
  };
  const Values low =
      Values::of({size.width, band.height}, [&](int x, int y) { return low_pass(down(x, y)); });
  const Values high = Values::of(low.size(), [&](int x, int y) { return high_pass(down(x, y)); });
  return {
      Values::of(band, [&](int x, int y) { return low_pass(across(low, x, y)); }),
      Grid<Details>::of(band, [&](int x, int y) { return details(across(low, x, y), across(high, x, y)); })};
}

using Position = std::array<Parts, kBands>;

float threshold(const Scale& scale, const Grid<Position>& positions, int masker, int x, int y) {
  float sum = 0;
  for (int band = 0; band < kBands; ++band) {
    sum += band_threshold(scale.centre_share * positions(x, y)[band][masker], [&](int dx, int dy) {
      const Position& there =
          positions(mirror(x + dx, scale.band.width, kBorder), mirror(y + dy, scale.band.height, kBorder));
      return scale.neighbour_share * there[band][masker];
    });
  }
  return sum;
}

void sum_scale(const Scale& scale, const Grid<Details>& o, const Grid<Details>& t, Sum* digits) {
  const auto positions = Grid<Position>::of(scale.band, [&](int x, int y) {
    Position position;
    for (int band = 0; band < kBands; ++band) {
      position[band] = split(o(x, y)[band], t(x, y)[band], aligned(o(x, y), t(x, y)), scale.weights[band],
                             scale.gain_limit);
    }
    return position;
  });
  for (int y = scale.region.top; y < scale.region.bottom; ++y) {
    for (int x = scale.region.left; x < scale.region.right; ++x) {
      for (const int part : {kRestored, kAdditive, kReference}) {
        const float masking = part == kReference ? 0 : threshold(scale, positions, 1 - part, x, y);
        for (int band = 0; band < kBands; ++band) {
          const Term term =
              term_of(excess(positions(x, y)[band][part], masking), scale.is_cubic(), scale.norm);
          add_shifted(digits + sum_index(part, band) * kDigits, term.mantissa, term.shift);
        }
      }
    }
  }
  for (int i = 0; i < kSumsPerScale; ++i) carry(digits + i * kDigits);
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  Bands o{centred_levels(frames[0].reference[0], settings.format.depth), Grid<Details>()};
  Bands t{centred_levels(frames[0].distorted[0], settings.format.depth), Grid<Details>()};
  for (int scale = 0; scale < kScales; ++scale) {
    o = wavelet(o.approximation);
    t = wavelet(t.approximation);
    sum_scale(settings.scales[scale], o.details, t.details, &sums[scale * kDigitsPerScale]);
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::float_adm
