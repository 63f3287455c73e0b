// Scoring a pair of clips, from the user's wishes to plain results.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "video/clip_pair.h"
#include "video/metric.h"
#include "video/model_file.h"

namespace twinproof::video {

struct ScoreStart {
  Format format;
  std::string backend;
  std::optional<int64_t> most_frames;
};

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
  /// Called once, when everything is checked and the first frame is next.
  std::function<void(const ScoreStart&)> started;
  /// Called after each frame with the number done.
  std::function<void(int64_t)> progress;
};

struct ModelSummary {
  std::string name;
  std::string label;
  double mean = 0;
  /// Of a collection: the mean of each statistic.
  std::optional<Bootstrap> bootstrap;
  std::vector<std::string> keys;
};

struct MetricInstance {
  std::string name;
  std::string suffix;  // of its keys
};

struct ScoreResult {
  Format format;
  std::string backend;
  std::vector<MetricInstance> metrics;
  Scores scores;
  /// With `keep_sums`: the sums of each reported frame, one frame after the other.
  std::vector<std::string> sum_names;
  std::vector<Sum> sums;
  std::vector<ModelSummary> models;
  double frames_per_second = 0;
  double uploads_per_frame = 0;
  std::vector<std::string> warnings;
};

ScoreResult score(const ScoreRequest& request, MetricTable metrics = all_metrics());

}  // namespace twinproof::video
