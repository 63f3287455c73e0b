// Scoring a pair of clips, from the user's wishes to plain results.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "video/clip_pair.h"
#include "video/metric.h"

namespace twinproof::video {

struct ScoreRequest {
  ClipSelection clips;
  std::vector<std::string> models;    // as --model takes them
  std::vector<std::string> features;  // as --feature takes them
  bool predict = true;
  int64_t subsample = 1;
  /// auto, reference, cpu, or a GPU module's name. A named backend never falls back.
  std::string backend = "auto";
  int threads = 0;  // every core
  bool keep_sums = false;
  /// Called after each frame with the number done, and the most there can be if that is known.
  std::function<void(int64_t, std::optional<int64_t>)> progress;
};

struct ModelMean {
  std::string label;
  double mean;
};

struct ScoreResult {
  Format format;
  std::string backend;
  std::vector<std::string> metrics;  // one for each instance
  Scores scores;
  /// With `keep_sums`: the sums of each reported frame, one frame after the other.
  std::vector<std::string> sum_names;
  std::vector<Sum> sums;
  std::vector<ModelMean> models;
  double frames_per_second = 0;
  std::vector<std::string> warnings;
};

ScoreResult score(const ScoreRequest& request, MetricTable metrics = all_metrics());

}  // namespace twinproof::video
