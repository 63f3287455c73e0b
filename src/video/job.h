#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "video/metric.h"

namespace twinproof::video {

/// A metric and its options, before the format is known.
struct Request {
  const MetricInfo* info;
  Options options;
};

/// The metrics that a run asks for. Two requests with the same keys become one.
class Requests {
 public:
  explicit Requests(MetricTable table) : table_(table) {}

  MetricTable table() const { return table_; }
  const std::vector<Request>& list() const { return list_; }

  void add(const Request& request);

  /// `NAME` or `NAME=OPTION=VALUE:OPTION=VALUE…`, as --feature takes it.
  void add(std::string_view feature);

 private:
  MetricTable table_;
  std::vector<Request> list_;
};

/// One metric of a Job. Its sums are a slice of the frame's.
struct Task {
  std::string_view name;
  std::string suffix;
  std::unique_ptr<Metric> metric;
  Needs needs;
  size_t first_sum = 0;
  size_t sum_count = 0;  // the named ones, then the metric's maps
  size_t named_count = 0;
};

/// Everything that is computed on one pair of clips, whatever the backend.
class Job {
 public:
  /// Every `stride`-th frame is reported. Throws as MetricInfo::configure does.
  Job(const Requests& requests, const Format& format, int64_t stride = 1);

  const Format& format() const { return format_; }
  int64_t stride() const { return stride_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  size_t sum_count() const { return tasks_.empty() ? 0 : tasks_.back().first_sum + tasks_.back().sum_count; }
  /// Of the named sums, such as "vif_egl_1.scale0.kept".
  std::vector<std::string> sum_names() const;
  int history() const;

  bool scores(const Task& task, int64_t frame) const {
    return task.needs.every_frame || frame % stride_ == 0;
  }
  bool computes(const Task& task, int64_t frame) const {
    return scores(task, frame) && frame >= task.needs.history;
  }

  /// The planes of the reference and of the distorted clip that `frame` needs. Frame 0 needs the most.
  std::array<PlaneSet, 2> planes(int64_t frame) const;

 private:
  Format format_;
  int64_t stride_;
  std::vector<Task> tasks_;
};

}  // namespace twinproof::video
