#include "kernels/video/engine/session.h"

#include <fmt/format.h>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kernels/video/engine/pair_layout.h"

namespace twinproof::video {
namespace {

MetricRequests with_features_of(const Model& model, MetricRequests requests) {
  try {
    for (const MetricRequest& request : model.requests()) requests.add(request);
  } catch (const Error& error) {
    throw model.refusal(error.what());
  }
  return requests;
}

}  // namespace

Session::Session(MetricTable metrics, DeviceRef device, int threads, int64_t stride)
    : requests_(metrics),
      wanted_(std::move(device)),
      arena_(threads > 0 ? threads : tbb::this_task_arena::max_concurrency()),
      scores_(stride) {
  std::vector<std::string> names = {"auto", "reference", "cpu"};
  names.insert(names.end(), devices::kGpuBackends.begin(), devices::kGpuBackends.end());
  if (std::ranges::count(names, wanted_.backend) == 0)
    throw Error(
        fmt::format("unknown backend '{}'; {}", wanted_.backend, base::suggest(wanted_.backend, names)));
}

Session::~Session() {
  for (Slot& slot : slots_) arena_.execute([&] { slot.work.wait(); });
}

void Session::add_features_of(const Model& model) {
  const MetricRequests requests = with_features_of(model, requests_);
  check_addition(requests, nullptr);
  requests_ = requests;
}

void Session::add_model(const Model& model, bool predicted) {
  const MetricRequests requests = with_features_of(model, requests_);
  check_addition(requests, &model);
  requests_ = requests;
  if (predicted) predictions_.emplace_back(models_.size(), 0);
  models_.push_back(model);
}

void Session::add_feature(const std::string& feature) {
  const std::string name = feature.substr(0, feature.find('='));
  std::string metric = name;
  std::string backend = wanted_.backend;
  // A twin's name, such as `vif_cuda`, is its metric on that backend, which the whole session then uses.
  for (const std::string_view gpu : devices::kGpuBackends) {
    if (!name.ends_with(fmt::format("_{}", gpu))) continue;
    if (backend != "auto" && backend != gpu)
      throw Error(fmt::format("the feature {} runs on {}, but the backend is {}", name, gpu, backend));
    backend = gpu;
    metric.resize(name.size() - gpu.size() - 1);
  }
  MetricRequests requests = requests_;
  if (feature != "null") requests.add(metric + feature.substr(name.size()));
  check_addition(requests, nullptr);
  requests_ = requests;
  wanted_.backend = backend;
}

/// Finds two writers of one key before the first frame. Scores finds the keys that no model can read later.
void Session::check_addition(const MetricRequests& requests, const Model* added) const {
  if (job_) throw Error("models and features must be added before the format is given");
  std::map<std::string, std::string> writers;
  for (const auto& [info, options] : requests.list()) {
    for (const Feature& feature : info->features)
      writers[std::string(feature.key) + options.suffix()] = fmt::format("the metric {}", info->name);
  }
  const auto claim_keys = [&](const Model& model) {
    for (const std::string& key : model.keys()) {
      if (const auto [writer, is_new] = writers.try_emplace(key, "the model " + model.label()); !is_new)
        throw model.refusal(
            fmt::format("{} writes the key '{}' too; give it another name=", writer->second, key));
    }
  };
  std::ranges::for_each(models_, claim_keys);
  if (added != nullptr) claim_keys(*added);
}

void Session::open_device() {
  early_ = std::async(std::launch::deferred, open_backend, wanted_);
  early_.wait();
}

void Session::start(const Format& format, std::optional<int64_t> most_frames) {
  if (job_) throw Error("the format has been given already");
  auto configured = std::make_unique<Job>(requests_, format, scores_.stride());
  chosen_ = make_engine(early_.valid() ? early_.get() : open_backend(wanted_), *configured,
                        {arena_.max_concurrency(), most_frames});
  job_ = std::move(configured);
  arena_.initialize();
}

const Job& Session::job() const {
  if (!job_) throw Error("the format has not been given yet; call start first");
  return *job_;
}

void Session::check_running() const {
  if (failure_) std::rethrow_exception(failure_);
  if (finished_) throw Error("this scorer has finished its clip; make another for the next");
  job();
}

template <class Work>
void Session::failing_for_good(Work work) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

int64_t Session::read(ClipPair& clips, const TakeSums& taken) {
  check_running();
  tbb::task_arena alone(1);
  failing_for_good([&] {
    (chosen_.needs_the_workers ? alone : arena_).execute([&] {
      pushed_ = run_pipeline(clips, *chosen_.engine, [&](int64_t frame, std::span<const Sum> sums) {
        take(frame, sums);
        taken(frame, sums);
      });
    });
  });
  return pushed_;
}

void Session::push(const std::array<LentPicture, 2>& pair) {
  check_running();
  Engine& engine = *chosen_.engine;
  while (std::ssize(slots_) < engine.width() + engine.lag()) slots_.emplace_back();
  retire_until(pushed_ + 1 - std::ssize(slots_));
  for (size_t side = 0; side < 2; ++side) {
    try {
      copy(pair[side], side);
    } catch (const Error& error) {
      throw Error(
          fmt::format("{} frame {}: {}", side == 0 ? "reference" : "distorted", pushed_, error.what()));
    }
  }
  failing_for_good([&, frame = pushed_++] {
    engine.start(frame, {pair[0].on_device, pair[1].on_device});
    if (engine.lag() > 0) return;
    // An engine with no lag does its work inside `finish`, which therefore runs on the arena's threads.
    Slot& slot = slot_of(slots_, frame);
    const auto work = [&engine, &slot, frame] {
      try {
        slot.sums = engine.finish(frame);
      } catch (...) {
        slot.error = std::current_exception();
      }
    };
    arena_.execute([&] { slot.work.run(work); });
  });
}

void Session::copy(LentPicture lent, size_t side) {
  const Format& format = job_->format();
  const PlaneTargets targets = chosen_.engine->targets(pushed_)[side];
  for (int plane = 0; plane < kPlanes; ++plane) {
    if (targets[plane] != nullptr) check_lent_plane(lent.picture[plane], format, plane);
  }
  if (!lent.stream) lent.stream = wanted_.stream;
  if (lent.on_device) return chosen_.engine->copy_from_device(pushed_, side, lent);
  for (int plane = 0; plane < kPlanes; ++plane) {
    if (targets[plane] == nullptr) continue;
    const auto pack = [&] { pack_rows(lent.picture[plane], format.row_bytes(plane), targets[plane]); };
    arena_.execute([&] { tbb::this_task_arena::isolate(pack); });
    check_samples(format, plane, targets[plane]);
  }
}

void Session::retire_until(int64_t frame) {
  failing_for_good([&] {
    while (taken_ < frame) {
      Slot& slot = slot_of(slots_, taken_);
      if (engine().lag() > 0) {
        slot.sums = chosen_.engine->finish(taken_);
      } else {
        arena_.execute([&] { slot.work.wait(); });
      }
      if (slot.error) std::rethrow_exception(slot.error);
      take(taken_, slot.sums);
    }
  });
}

void Session::take(int64_t frame, std::span<const Sum> sums) {
  for (const Task& task : job_->tasks()) {
    ScoreWriter writer(scores_, task.suffix);
    if (job_->scores(task, frame))
      task.metric->score(frame, sums.subspan(task.first_sum, task.sum_count), writer);
  }
  taken_ = frame + 1;
}

/// Models run on demand and in batches: frame by frame, in order, they would hold up a fast GPU.
void Session::predict() {
  for (std::pair<size_t, size_t>& done : predictions_) {
    const auto extend = [&] {
      done.second = models_[done.first].predict(scores_, done.second, has_every_key());
    };
    failing_for_good([&] { arena_.execute([&] { tbb::this_task_arena::isolate(extend); }); });
  }
}

std::span<const double> Session::values(const std::string& key, int64_t first, int64_t last) {
  const int64_t stride = scores_.stride();
  if (first < 0 || last < first || last / stride * stride < first)
    throw Error(
        fmt::format("no frame from {} to {} is reported; frames 0, {}, ... are", first, last, stride));
  if (finished_ && last >= taken_)
    throw Error(fmt::format("there is no frame {}: the clip has {}", last, base::counted(taken_, "frame")));
  if (last >= pushed_) return {};
  for (retire_until(last + 1);; retire_until(taken_ + 1)) {
    predict();
    const Column* column = scores_.find(key);
    if (column != nullptr && std::ssize(column->values) > last / stride)
      return std::span(column->values).first(last / stride + 1).subspan(numeric::ceil_div(first, stride));
    if (column == nullptr && has_every_key()) break;
    if (taken_ == pushed_) return {};
  }
  std::vector<std::string> keys;
  for (const Column& column : scores_.columns()) keys.push_back(column.key);
  throw Error(fmt::format("no score has the key '{}'; {}", key, base::suggest(key, keys)));
}

Scores& Session::finish() {
  check_running();
  if (pushed_ == 0) throw Error("no frames to score: none was pushed");
  retire_until(pushed_);
  chosen_.engine.reset();
  finished_ = true;
  failing_for_good([&] {
    for (const Task& task : job_->tasks()) {
      ScoreWriter writer(scores_, task.suffix);
      task.metric->finish(writer);
    }
  });
  predict();
  // A log lists every model's name, and then the collections' other keys.
  for (const auto& [index, rows] : predictions_) scores_.list_last(models_[index].name());
  for (const auto& [index, rows] : predictions_) {
    for (const std::string& key : std::span(models_[index].keys()).subspan(1)) scores_.list_last(key);
  }
  return scores_;
}

}  // namespace twinproof::video
