// The two passes of softmax, in place. A key that is not kept has the score −∞, and so the weight 0.
#pragma once

#include "kernels/dnn/steps/walk.h"
#include "numeric/series.h"

namespace twinproof::dnn {

/// From dot products to scores.
struct Scores {
  Walk<3> walk;  // the score, its mask, and its key's number less its query's
  double* scores;
  const double* mask;
  const double* scale;
  int64_t lowest;
  int64_t highest;

  TP_HOST_DEVICE void operator()(const Offsets<3>& at) const {
    const bool is_kept = at[2] >= lowest && at[2] <= highest;
    scores[at[0]] = is_kept ? *scale * scores[at[0]] + mask[at[1]] : -numeric::series::kInfinity;
  }
};

/// From scores to weights that are not yet divided by their sum.
struct Weights {
  Walk<2> walk;  // the score, and its row
  double* scores;
  const double* greatest;

  TP_HOST_DEVICE void operator()(const Offsets<2>& at) const {
    const double score = scores[at[0]];
    scores[at[0]] = score == -numeric::series::kInfinity ? 0 : numeric::series::exp(score - greatest[at[1]]);
  }
};

}  // namespace twinproof::dnn
