#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "video/score.h"

namespace twinproof::cli {

/// vmaf's progress line, followed by a bar and the time left where the number of frames is known.
std::string progress_line(int64_t done, std::optional<int64_t> most, double seconds);

/// Says on standard error, which must be a terminal, what is being scored, and keeps one line of progress up
/// to date. Destruction ends that line.
class ScoreProgress {
 public:
  explicit ScoreProgress(const video::ScoreStart& start);
  ScoreProgress(const ScoreProgress&) = delete;
  ScoreProgress& operator=(const ScoreProgress&) = delete;
  ~ScoreProgress();

  void update(int64_t done);

 private:
  using Clock = std::chrono::steady_clock;

  void show(std::optional<int64_t> most) const;

  std::optional<int64_t> most_;
  int64_t done_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point updated_;
  Clock::time_point shown_;
};

}  // namespace twinproof::cli
