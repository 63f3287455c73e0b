// The passes over attention's scores, in place. A key that is not kept has the score −∞, and so the weight 0.
#pragma once

#include "kernels/dnn/steps/walk.h"
#include "numeric/series.h"

namespace twinproof::dnn {

/// Makes a score of a dot product. A step that has one starts its walk with the score, its mask, and its
/// key's number less its query's.
struct Scoring {
  const double* mask;
  const double* scale;
  int64_t lowest;
  int64_t highest;

  template <class At>
  TP_HOST_DEVICE double operator()(const double* products, const At& at) const {
    const bool is_kept = at[2] >= lowest && at[2] <= highest;
    return is_kept ? *scale * products[at[0]] + mask[at[1]] : -numeric::series::kInfinity;
  }
};

/// From dot products to scores.
struct Scores {
  Walk<3> walk;
  double* scores;
  Scoring scoring;

  TP_HOST_DEVICE void operator()(const Offsets<3>& at) const { scores[at[0]] = scoring(scores, at); }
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

/// From dot products and their probabilities' gradients, to probabilities after dropout and the scores'
/// gradients. A row whose statistic is infinite has no key.
struct ScoreGradients {
  Walk<6> walk;  // as for Scoring, and then the row's statistic, the row's do · o, and the dropout mask
  double* scores;
  Scoring scoring;
  double* gradients;
  const double* stats;
  const double* along_o;
  const double* kept;
  const double* factor;

  TP_HOST_DEVICE void operator()(const Offsets<6>& at) const {
    const double statistic = stats[at[3]];
    const double mask = kept[at[5]];
    const double change = gradients[at[0]] * mask - along_o[at[4]];
    const double weight = weight_of(scoring(scores, at), statistic);
    const double probability =
        (numeric::series::absolute(statistic) == numeric::series::kInfinity ? 0 : weight) * *factor;
    gradients[at[0]] = change * probability;
    scores[at[0]] = probability * mask;
  }
};

}  // namespace twinproof::dnn
