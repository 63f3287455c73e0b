#include "video/score.h"

#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>

#include "host/error.h"
#include "host/text.h"
#include "video/model.h"
#include "video/pipeline.h"

namespace twinproof::video {
namespace {

constexpr std::array<std::string_view, 3> kGpuBackends = {"cuda", "hip", "sycl"};

struct Backend {
  std::string name;
  std::unique_ptr<Engine> engine;
};

Backend open_backend(const std::string& name, const Job& job, const EngineLimits& limits) {
  for (const std::string_view gpu : kGpuBackends) {
    if (name != gpu && name != "auto") continue;
    std::optional<gpu::Module> module;
    std::unique_ptr<gpu::Device> device;
    try {
      device = module.emplace(gpu::Module::find(gpu)).open_device();
    } catch (const Error& error) {
      if (name == "auto") continue;
      throw Error(fmt::format("the {} backend is not available: {}", name, error.what()));
    }
    return {std::string(gpu), make_device_engine(job, *module, std::move(device), limits)};
  }
  if (name == "reference") return {name, make_host_engine(job, HostPath::kReference, limits)};
  return {"cpu", make_host_engine(job, HostPath::kSimd, limits)};
}

void check_backend_name(const std::string& name) {
  std::vector<std::string> names = {"auto", "reference", "cpu"};
  names.insert(names.end(), kGpuBackends.begin(), kGpuBackends.end());
  if (std::ranges::count(names, name) == 0)
    throw Error(fmt::format("unknown backend '{}'; {}", name, host::suggest(name, names)));
}

/// A twin's name, such as `vif_cuda`, is its metric on that backend, and the whole run then uses that
/// backend.
std::string without_twin_suffix(const std::string& feature, std::string& backend) {
  const std::string name = feature.substr(0, feature.find('='));
  for (const std::string_view gpu : kGpuBackends) {
    if (!name.ends_with(fmt::format("_{}", gpu))) continue;
    if (backend != "auto" && backend != gpu) {
      throw Error(fmt::format("the feature {} runs on {}, but the backend is {}", name, gpu, backend));
    }
    backend = gpu;
    return name.substr(0, name.size() - gpu.size() - 1) + feature.substr(name.size());
  }
  return feature;
}

std::vector<Model> load_models(const std::vector<std::string>& parameters, Requests& requests) {
  std::vector<Model> models;
  for (const std::string& text : parameters) {
    Model model = Model::load(text, requests);
    if (std::ranges::count(models, model.name(), &Model::name) > 0) {
      throw Error(fmt::format("problem loading model: {}: another model is named '{}' too; add :name=…",
                              model.label(), model.name()));
    }
    models.push_back(std::move(model));
  }
  return models;
}

void run_job(const ScoreRequest& request, const Job& job, ClipPair& clips, Engine& engine,
             ScoreResult& result) {
  const auto started = std::chrono::steady_clock::now();
  const std::optional<int64_t> most = clips.most_frames();
  const int64_t frames = run_pipeline(clips, engine, [&](int64_t frame, std::span<const Sum> sums) {
    for (const Task& task : job.tasks()) {
      ScoreWriter writer(result.scores, task.suffix);
      const std::span<const Sum> own = sums.subspan(task.first_sum, task.sum_count);
      if (job.scores(task, frame)) task.metric->score(frame, own, writer);
      if (request.keep_sums && frame % job.stride() == 0)
        std::ranges::copy(own.first(task.named_count), std::back_inserter(result.sums));
    }
    if (request.progress) request.progress(frame + 1, most);
  });
  for (const Task& task : job.tasks()) {
    ScoreWriter writer(result.scores, task.suffix);
    task.metric->finish(writer);
    result.metrics.emplace_back(task.name);
  }
  if (request.keep_sums) result.sum_names = job.sum_names();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  result.frames_per_second = static_cast<double>(frames) / elapsed.count();
}

}  // namespace

ScoreResult score(const ScoreRequest& request, MetricTable metrics) {
  std::string backend_name = request.backend;
  check_backend_name(backend_name);
  Requests requests(metrics);
  const std::vector<Model> models = load_models(request.models, requests);
  for (const std::string& feature : request.features) {
    if (feature != "null") requests.add(without_twin_suffix(feature, backend_name));
  }
  ClipPair clips(request.clips);
  const Job job(requests, clips.format(), request.subsample);

  const int threads = request.threads > 0 ? request.threads : tbb::this_task_arena::max_concurrency();
  const Backend backend = open_backend(backend_name, job, {threads, clips.most_frames()});
  ScoreResult result{.format = clips.format(), .backend = backend.name, .scores = Scores(request.subsample)};
  const tbb::global_control more_than_the_cores(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute([&] {
    run_job(request, job, clips, *backend.engine, result);
    for (const Model& model : models) {
      if (!request.predict) break;
      model.predict(result.scores);
      result.models.push_back({model.label(), result.scores.columns().back().pooled().mean});
    }
  });
  result.warnings = clips.warnings();
  return result;
}

}  // namespace twinproof::video
