#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/video/core/metric.h"

namespace twinproof::video {

/// This lists the metrics that a run asks for. Two requests with the same keys become one.
class MetricRequests {
 public:
  explicit MetricRequests(MetricTable table) : table_(table) {}

  const std::vector<MetricRequest>& list() const { return list_; }

  void add(const MetricRequest& request);

  /// `feature` is `NAME` or `NAME=OPTION=VALUE:OPTION=VALUE…`, as --feature takes it.
  void add(std::string_view feature);

  /// Calls Options::assume for every request so far.
  void assume(std::string_view option, double value) {
    for (MetricRequest& request : list_) request.options.assume(option, value);
  }

 private:
  MetricTable table_;
  std::vector<MetricRequest> list_;
};

/// A Task is one metric of a Job. Its sums are a slice of the frame's.
struct Task {
  std::string_view name;
  std::string suffix;
  std::unique_ptr<Metric> metric;
  Needs needs;
  size_t first_sum = 0;
  size_t sum_count = 0;  // The named sums come first, and then the metric's maps.
  size_t named_count = 0;
};

/// A Job is everything that is computed on one pair of clips, whatever the backend.
class Job {
 public:
  /// Every `stride`-th frame is reported. Throws as MetricInfo::configure does.
  Job(const MetricRequests& requests, const Format& format, int64_t stride = 1);

  const Format& format() const { return format_; }
  int64_t stride() const { return stride_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  size_t sum_count() const { return tasks_.empty() ? 0 : tasks_.back().first_sum + tasks_.back().sum_count; }
  /// A name reads like "vif_egl_1.scale0.kept".
  std::vector<std::string> sum_names() const;
  int history() const;

  bool scores(const Task& task, int64_t frame) const {
    return task.needs.every_frame || frame % stride_ == 0;
  }
  bool computes(const Task& task, int64_t frame) const {
    return scores(task, frame) && frame >= task.needs.history;
  }

  /// Returns the reference's and the distorted clip's planes that `frame` needs. Frame 0 needs the most.
  std::array<PlaneSet, 2> planes(int64_t frame) const;

 private:
  Format format_;
  int64_t stride_;
  std::vector<Task> tasks_;
};

}  // namespace twinproof::video
