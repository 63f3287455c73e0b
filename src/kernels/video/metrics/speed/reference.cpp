#include <optional>

#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/speed/formulas.h"
#include "kernels/video/metrics/speed/sampling.h"

namespace twinproof::video::speed {
namespace {

using Vector = std::array<double, kPlaces>;

/// `filter` applied to the plane `at` of this size, at one position.
template <class At>
float filtered(const Filter& filter, Size size, At at, int x, int y) {
  float sum = 0;
  for (int i = 0; i < filter.length; ++i) {
    const int column = mirror(x + i - filter.radius(), size.width);
    float vertical = 0;
    for (int j = 0; j < filter.length; ++j)
      vertical = add_tap(vertical, filter.taps[j], at(column, mirror(y + j - filter.radius(), size.height)));
    sum = add_tap(sum, filter.taps[i], vertical);
  }
  return sum;
}

/// Stages 1 to 4.
Grid<float> detail_of(const Settings& settings, const Signal& signal) {
  const auto source = [&](int x, int y) {
    const bool is_difference = signal.subtrahend.data != nullptr;
    return level(sample_at(signal.minuend, settings.depth, x, y),
                 is_difference ? sample_at(signal.subtrahend, settings.depth, x, y) : signal.grey,
                 signal.scale);
  };
  const auto axis = [&](int from, int to) {
    std::vector<std::vector<Tap>> taps(to);
    for (int i = 0; i < to; ++i) taps[i] = resize_taps(settings.resize, from, to, i);
    return taps;
  };
  const auto columns = axis(settings.source.width, settings.resized.width);
  const auto rows = axis(settings.source.height, settings.resized.height);
  const auto resized = [&](int x, int y) {
    Resampled sample{};
    for (const Tap& row : rows[y]) {
      for (const Tap& column : columns[x])
        sample.add(column.weight, row.weight, source(column.index, row.index));
    }
    return sample.value(settings.resize);
  };
  const auto shrunk = Grid<float>::of(settings.shrunk(), [&](int x, int y) {
    return filtered(settings.antialias, settings.resized, resized, kShrink * x, kShrink * y);
  });
  return Grid<float>::of(settings.cropped(), [&](int x, int y) {
    return shrunk(x, y) - filtered(settings.local_mean, shrunk.size(), std::cref(shrunk), x, y);
  });
}

Moments moments_of(const Grid<float>& detail, Size windows) {
  Moments moments{};
  for (int y = 0; y < windows.height; ++y) {
    for (int x = 0; x < windows.width; ++x) {
      std::array<int32_t, kPlaces + 1> q{};
      for (int j = 0; j < kPlaces; ++j) q[j] = quantised(detail(x + j % kSide, y + j / kSide));
      q[kUnitPlace] = 1;
      for (int j = 0; j < kPlaces; ++j) {
        for (int k = j; k <= kUnitPlace; ++k) moments[j][k] += Moment::of(q[j], q[k]);
      }
    }
  }
  return moments;
}

/// Model::factors of a − shift · I, if that is positive definite.
std::optional<Matrix<double>> factors_of(const Matrix<double>& a, double shift) {
  Matrix<double> u{};
  for (int r = 0; r < kPlaces; ++r) {
    for (int c = r; c < kPlaces; ++c) {
      u[r][c] = r == c ? a[r][c] - shift : a[r][c];
      for (int i = 0; i < r; ++i) u[r][c] -= u[i][r] * u[i][i] * u[i][c];
    }
    if (u[r][r] <= 0) return std::nullopt;
    u[r][r] = 1 / u[r][r];
  }
  return u;
}

double dot(const Vector& a, const Vector& b, int first) {
  double sum = 0;
  for (int i = first; i < kPlaces; ++i) sum += a[i] * b[i];
  return sum;
}

/// Householder's reduction (Golub and Van Loan, Matrix Computations, algorithm 8.3.1).
Tridiagonal<double> spectrum_of(Matrix<double> a) {
  Tridiagonal<double> spectrum{{a[0][0]}, {}};
  for (int i = 1; i < kPlaces; ++i) {
    Vector v = a[i - 1];
    spectrum.squared_above[i] = dot(v, v, i);
    if (i < kPlaces - 1 && Reflection<double>::is_needed(spectrum.squared_above[i])) {
      const auto reflection = Reflection<double>::of(v[i], spectrum.squared_above[i]);
      v[i] = reflection.first;
      Vector w{};
      for (int r = i; r < kPlaces; ++r) w[r] = dot(a[r], v, i) * reflection.weight;
      const double along = dot(w, v, i) * reflection.weight / 2;
      for (int r = i; r < kPlaces; ++r) w[r] -= along * v[r];
      for (int r = i; r < kPlaces; ++r) {
        for (int c = i; c < kPlaces; ++c) a[r][c] -= v[r] * w[c] + w[r] * v[c];
      }
    }
    spectrum.diagonal[i] = a[i][i];
  }
  return spectrum;
}

/// Stage 5; nothing for a singular plane.
std::optional<Model<double>> model_of(const Moments& moments, int windows) {
  Matrix<double> k{};
  for (int r = 0; r < kPlaces; ++r) {
    for (int c = 0; c < kPlaces; ++c) k[r][c] = covariance<double>(moments, r, c, windows);
  }
  if (too_few(windows) || !factors_of(k, kLeastEigenvalue)) return std::nullopt;
  return Model<double>{factors_of(k, 0).value(), spectrum_of(k)};
}

/// Stage 6.
Block block_at(const Grid<float>& detail, const Model<double>& model, float noise, int x, int y) {
  Vector solution{};
  double quadratic_form = 0;
  for (int j = 0; j < kPlaces; ++j) {
    double rest = detail(kSide * x + j % kSide, kSide * y + j / kSide);
    for (int i = 0; i < j; ++i) rest -= model.factors[i][j] * solution[i];
    solution[j] = rest * model.factors[j][j];
    quadratic_form += rest * solution[j];
  }
  return block_of(quadratic_form, model.spectrum, noise);
}

void sum_pair(const Settings& settings, const Frames& frames, int pair, std::span<Sum> sums) {
  std::array<Grid<Block>, 2> blocks{Grid<Block>(), Grid<Block>()};
  for (int side = 0; side < 2; ++side) {
    const Grid<float> detail = detail_of(settings, signal_of(settings, frames, 2 * pair + side));
    const Moments moments = moments_of(detail, settings.windows());
    for (const auto& row : moments) {
      for (const Moment& moment : row) sums[kMoments] += moment.limb_total();
    }
    if (const auto model = model_of(moments, static_cast<int>(settings.windows().area()))) {
      blocks[side] = Grid<Block>::of(settings.blocks(), [&](int x, int y) {
        return block_at(detail, *model, settings.weighting.noise, x, y);
      });
    } else {
      ++sums[kSingular];
    }
  }
  if (sums[kSingular] != 0) return;
  for (int y = 0; y < settings.blocks().height; ++y) {
    for (int x = 0; x < settings.blocks().width; ++x) {
      const auto [whole, fraction] = term_of<double>(blocks[0](x, y), blocks[1](x, y), settings.weighting);
      sums[kWholes] += whole;
      sums[kFractions] += fraction;
    }
  }
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  for (int pair = 0; pair < settings.pairs(); ++pair)
    sum_pair(settings, frames, pair, sums.subspan(pair * kSumsPerPair));
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::speed
