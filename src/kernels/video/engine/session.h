// The main header of video/. The `score` command (score.h) and twinproof::Scorer each make a Session
// and add models and features to it. `start` fixes the format: it turns the requested metrics into a Job, and
// chooses an Engine to run the job's kernels. Frames then come from files, through run_pipeline, or from the
// caller, through `push`. The engine returns each frame's integer sums, the metrics turn those into Scores in
// frame order, and the models predict from the Scores when somebody asks.
#pragma once

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <deque>
#include <exception>
#include <future>

#include "kernels/video/engine/engine.h"
#include "kernels/video/models/model.h"

namespace twinproof::video {

/// A Session scores one pair of clips, and serves one thread at a time. A call that is refused changes
/// nothing. Once the engine or a metric has failed, every call that needs them throws that error.
class Session {
 public:
  /// These are as --backend and --device_index, --threads and --subsample give them.
  Session(MetricTable metrics, DeviceRef device, int threads, int64_t stride);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// These two come before `start`. A model that is not `predicted` only adds the metrics that it reads.
  void add_model(const Model& model, bool predicted = true);
  void add_feature(const std::string& feature);
  /// So do these. The first adds a model's metrics and claims none of its keys, and the second is as
  /// Options::assume.
  void add_features_of(const Model& model);
  void assume(std::string_view option, double value) { requests_.assume(option, value); }
  void use_device(DeviceRef device) { wanted_ = std::move(device); }

  /// Opens the device ahead of `start`, once the features are added. A failure waits until then.
  void open_device();
  /// Throws Unsupported if a metric cannot take the format. `most_frames` saves memory on a short clip.
  void start(const Format& format, std::optional<int64_t> most_frames = {});

  /// Scores all of `clips`, in place of any `push`, and returns their length. `taken` follows each frame.
  int64_t read(ClipPair& clips, const TakeSums& taken);
  /// Copies the next pair, and scores it in the background.
  void push(const std::array<LentPicture, 2>& pair);

  /// Returns a key's values for the reported frames from `first` to `last`, or none if one of them depends on
  /// a frame yet to come. It waits only for the frames that it needs. The values last until the next call.
  std::span<const double> values(const std::string& key, int64_t first, int64_t last);

  /// Waits for every pair that was pushed.
  void catch_up() { retire_until(pushed_); }

  /// Ends the clip and frees the engine. The caller may move the scores, whose keys are in a log's order.
  Scores& finish();

  /// The job and the engine exist from `start` on, and the engine only until `finish`.
  const Job& job() const;
  const DeviceRef& device() const { return wanted_; }
  const MetricRequests& requests() const { return requests_; }
  /// Returns the scores of the frames that are complete so far.
  const Scores& scores() const { return scores_; }
  const Engine& engine() const { return *chosen_.engine; }
  const std::string& backend() const { return chosen_.backend; }

 private:
  /// A Slot belongs to one pushed frame that is in flight.
  struct Slot {
    tbb::task_group work;
    std::span<const Sum> sums;
    std::exception_ptr error;
  };

  void check_addition(const MetricRequests& requests, const Model* added) const;
  void check_running() const;
  template <class Work>
  void failing_for_good(Work work);
  void copy(LentPicture lent, size_t side);
  void retire_until(int64_t frame);
  void take(int64_t frame, std::span<const Sum> sums);
  void predict();
  /// Every key gets its first value within a metric's longest history, or else at the end.
  bool has_every_key() const { return finished_ || taken_ > kLongestHistory; }

  MetricRequests requests_;
  std::vector<Model> models_;
  std::vector<std::pair<size_t, size_t>> predictions_;  // Each is a model's index and its rows so far.
  DeviceRef wanted_;
  std::future<OpenBackend> early_;
  tbb::task_arena arena_;
  Scores scores_;
  std::unique_ptr<Job> job_;
  ChosenEngine chosen_;
  std::deque<Slot> slots_;
  int64_t pushed_ = 0;
  int64_t taken_ = 0;
  bool finished_ = false;
  std::exception_ptr failure_;
};

}  // namespace twinproof::video
