// The passes over attention's scores, in place. A key that is not kept has the score −∞, and so the weight 0.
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

TP_HOST_DEVICE double weight_of(double score, double greatest) {
  return score == -numeric::series::kInfinity ? 0 : numeric::series::exp(score - greatest);
}

/// From scores to weights that are not yet divided by their sum.
struct Weights {
  Walk<2> walk;  // the score, and its row
  double* scores;
  const double* greatest;

  TP_HOST_DEVICE void operator()(const Offsets<2>& at) const {
    scores[at[0]] = weight_of(scores[at[0]], greatest[at[1]]);
  }
};

/// From scores and their probabilities' gradients, to probabilities after dropout and the scores' gradients.
/// A row whose statistic is infinite has no key.
struct ScoreGradients {
  Walk<4> walk;  // the score and its gradient, its row's statistic, its row's do · o, and its dropout mask
  double* scores;
  double* gradients;
  const double* stats;
  const double* along_o;
  const double* kept;
  const double* factor;

  TP_HOST_DEVICE void operator()(const Offsets<4>& at) const {
    const double statistic = stats[at[1]];
    const double mask = kept[at[3]];
    const double change = gradients[at[0]] * mask - along_o[at[2]];
    const double weight = weight_of(scores[at[0]], statistic);
    const double probability =
        (numeric::series::absolute(statistic) == numeric::series::kInfinity ? 0 : weight) * *factor;
    gradients[at[0]] = change * probability;
    scores[at[0]] = probability * mask;
  }
};

}  // namespace twinproof::dnn
