// The twins' two factorisations of a covariance, as sweeps whose rows and cells are independent, so that a
// group of GPU threads can share them. Every member of a Team runs the code between its calls:
//
//   rows(first, visit)    visit(r) for each r from `first` on
//   cells(first, visit)   visit(r, c) for each r and c from `first` on
//
// Both return when the whole team has done its part.
#pragma once

#include "kernels/video/metrics/speed/formulas.h"

namespace twinproof::video::speed {

/// Sets `a` to K − shift · I.
template <class Team, class Float>
TP_HOST_DEVICE void fill_covariance(Team team, const Moments& moments, int windows, Float shift,
                                    Matrix<Float>& a) {
  team.cells(0, [&](int r, int c) {
    if (c >= r) a[c][r] = a[r][c] = covariance<Float>(moments, r, c, windows) - (r == c ? shift : Float{0});
  });
}

/// Turns `a` into Model::factors; false if it is not positive definite.
template <class Team, class Float>
TP_HOST_DEVICE bool eliminate(Team team, Matrix<Float>& a) {
  for (int i = 0; i < kPlaces; ++i) {
    if (!(Float{0} < a[i][i])) return false;
    const Float inverse = Float{1} / a[i][i];
    team.cells(i + 1, [&](int r, int c) {
      if (c >= r) a[r][c] = a[r][c] - a[i][r] * inverse * a[i][c];
    });
  }
  team.rows(0, [&](int r) { a[r][r] = Float{1} / a[r][r]; });
  return true;
}

/// Reduces the symmetric `a`. Step i reflects the rest of row i, which it leaves in place.
template <class Team, class Float>
TP_HOST_DEVICE void tridiagonalise(Team team, Matrix<Float>& a, std::array<Float, kPlaces>& p,
                                   Tridiagonal<Float>& result) {
  const auto squared_rest = [&](int i) {
    Float sum{0};
    for (int c = i + 1; c < kPlaces; ++c) sum = sum + a[i][c] * a[i][c];
    return sum;
  };
  for (int i = 0; i < kPlaces - 2; ++i) {
    const Float squared_length = squared_rest(i);
    if (!Reflection<Float>::is_needed(squared_length)) continue;
    const auto reflection = Reflection<Float>::of(a[i][i + 1], squared_length);
    const auto v = [&](int c) { return c == i + 1 ? reflection.first : a[i][c]; };
    const auto weighted_dot = [&](const std::array<Float, kPlaces>& x) {
      Float sum = x[i + 1] * reflection.first;
      for (int c = i + 2; c < kPlaces; ++c) sum = sum + x[c] * a[i][c];
      return sum * reflection.weight;
    };
    team.rows(i + 1, [&](int r) { p[r] = weighted_dot(a[r]); });
    const Float along = weighted_dot(p) * Float{0.5F};
    const auto w = [&](int c) { return p[c] - along * v(c); };
    team.cells(i + 1, [&](int r, int c) { a[r][c] = a[r][c] - (v(r) * w(c) + w(r) * v(c)); });
  }
  team.rows(0, [&](int r) {
    result.diagonal[r] = a[r][r];
    result.squared_above[r] = r == 0 ? Float{0} : squared_rest(r - 1);
  });
}

/// A Team of one thread.
struct Alone {
  template <class Visit>
  TP_HOST_DEVICE void rows(int first, Visit visit) const {
    for (int r = first; r < kPlaces; ++r) visit(r);
  }

  template <class Visit>
  TP_HOST_DEVICE void cells(int first, Visit visit) const {
    for (int r = first; r < kPlaces; ++r) {
      for (int c = first; c < kPlaces; ++c) visit(r, c);
    }
  }
};

/// The rest of stage 5 on the calling thread; false for a singular plane.
inline bool fit_alone(const Moments& moments, int windows, Model<double>& model) {
  Matrix<double> a;
  fill_covariance(Alone{}, moments, windows, kLeastEigenvalue, a);
  if (too_few(windows) || !eliminate(Alone{}, a)) return false;
  fill_covariance(Alone{}, moments, windows, 0.0, a);
  model.factors = a;
  eliminate(Alone{}, model.factors);
  std::array<double, kPlaces> work;
  tridiagonalise(Alone{}, a, work, model.spectrum);
  return true;
}

}  // namespace twinproof::video::speed
