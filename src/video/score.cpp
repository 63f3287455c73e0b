#include "video/score.h"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>

#include "video/pipeline.h"
#include "video/setup.h"

namespace twinproof::video {
namespace {

void run_job(const ScoreRequest& request, const Job& job, ClipPair& clips, Engine& engine,
             ScoreResult& result) {
  const auto started = std::chrono::steady_clock::now();
  const int64_t frames = run_pipeline(clips, engine, [&](int64_t frame, std::span<const Sum> sums) {
    for (const Task& task : job.tasks()) {
      ScoreWriter writer(result.scores, task.suffix);
      const std::span<const Sum> own = sums.subspan(task.first_sum, task.sum_count);
      if (job.scores(task, frame)) task.metric->score(frame, own, writer);
      if (request.keep_sums && frame % job.stride() == 0)
        std::ranges::copy(own.first(task.named_count), std::back_inserter(result.sums));
    }
    if (request.progress) request.progress(frame + 1);
  });
  for (const Task& task : job.tasks()) {
    ScoreWriter writer(result.scores, task.suffix);
    task.metric->finish(writer);
    result.metrics.push_back({std::string(task.name), task.suffix});
  }
  if (request.keep_sums) result.sum_names = job.sum_names();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  result.frames_per_second = static_cast<double>(frames) / elapsed.count();
  result.uploads_per_frame = static_cast<double>(engine.uploads()) / static_cast<double>(frames);
}

ModelSummary summarize(const Model& model, const Scores& scores) {
  const auto mean = [&](const char* suffix) { return scores.find(model.name() + suffix)->pooled().mean; };
  ModelSummary summary{model.name(), model.label(), mean(""), {}, model.keys()};
  if (model.is_collection()) {
    const auto [bagging, stddev, low, high] = Model::kBootstrapSuffixes;
    summary.bootstrap = {mean(bagging), mean(stddev), mean(low), mean(high)};
  }
  return summary;
}

}  // namespace

ScoreResult score(const ScoreRequest& request, MetricTable metrics) {
  const Setup setup(request.models, request.features, request.backend, metrics);
  ClipPair clips(request.clips);
  const Job job(setup.requests, clips.format(), request.subsample);

  const int threads = request.threads > 0 ? request.threads : tbb::this_task_arena::max_concurrency();
  const Backend backend = open_backend(setup.backend, job, {threads, clips.most_frames()});
  ScoreResult result{.format = clips.format(), .backend = backend.name, .scores = Scores(request.subsample)};
  if (request.started) request.started({result.format, result.backend, clips.most_frames()});
  const tbb::global_control more_than_the_cores(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(backend.needs_the_workers ? 1 : threads).execute([&] {
    run_job(request, job, clips, *backend.engine, result);
    if (!request.predict) return;
    Model::predict_all(setup.models, result.scores);
    for (const Model& model : setup.models) result.models.push_back(summarize(model, result.scores));
  });
  result.warnings = clips.warnings();
  return result;
}

}  // namespace twinproof::video
