// These functions do the work of the `score` command: they score two files, and write a log and a plot.
#pragma once

#include <functional>
#include <future>

#include "kernels/video/output/log.h"
#include "twinproof/device_ref.h"

namespace twinproof::video {

/// Each member is as the flag of that meaning gives it.
struct ScoreRequest {
  ClipSelection clips;
  std::vector<std::string> models;
  std::vector<std::string> features;
  bool predict = true;
  int64_t subsample = 1;
  DeviceRef device = {"auto"};
  int threads = 0;
  bool keep_sums = false;
  std::string output;
  std::string plot;
  LogFormat format = LogFormat::kXml;
  Precision precision;
  std::vector<double> percentiles;
  /// `watch` is called when the first frame is next. What it returns is told the number of frames done after
  /// each one, and is destroyed before any output is written.
  using Progress = std::function<void(int64_t)>;
  std::function<Progress(const ScoreResult& so_far, std::optional<int64_t> most_frames)> watch;
  /// This is called if opening a device takes longer than scoring these clips on it. It comes before the
  /// device is opened, unless the clips themselves are slow to open.
  std::function<void()> if_brief;
};

/// These append the models and metrics of the common test conditions of the Alliance for Open Media (v1.0 to
/// v7.0) or of Netflix (v1.0). They throw for another version.
void add_aom_ctc(std::string_view version, ScoreRequest& request);
void add_nflx_ctc(std::string_view version, ScoreRequest& request);

/// Scores the clips, with the default model if none is named, and writes the outputs.
ScoreResult score(ScoreRequest request, MetricTable metrics);

/// Scores several distorted clips side by side against one reference, which is read once. The requests differ
/// only in that clip and in their outputs. One that fails does not stop the others.
std::vector<std::future<ScoreResult>> score_ladder(std::vector<ScoreRequest> requests, MetricTable metrics);

}  // namespace twinproof::video
