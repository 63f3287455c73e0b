#pragma once

#include "kernels/dnn/steps/reduction.h"

namespace twinproof::dnn {

/// Combines each window of a padded array, in row-major order.
struct Pool {
  Walk<2> walk;  // the result, and its window's corner
  double* results;
  const double* padded;
  Walk<1> window;
  Combine how;

  TP_HOST_DEVICE void operator()(const Offsets<2>& at) const {
    double result = identity_of(how);
    window.visit(0, window.count(),
                 [&](const Offsets<1>& in) { result = combined(how, result, padded[at[1] + in[0]]); });
    results[at[0]] = result;
  }
};

}  // namespace twinproof::dnn
