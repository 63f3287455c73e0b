#include "kernels/video/score.h"

#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <chrono>
#include <set>

#include "base/streams.h"
#include "base/text.h"
#include "kernels/video/engine/session.h"
#include "kernels/video/io/shared_input.h"
#include "kernels/video/models/model_catalog.h"

namespace twinproof::video {
namespace {

constexpr std::string_view kHeatMapOption = "heatmaps_path=";

/// Lists the files that cambi's heat maps may replace, in each folder that an option names for them.
std::vector<std::string> earlier_heat_maps(const ScoreRequest& request) {
  std::vector<std::string> files;
  for (const auto* texts : {&request.features, &request.models}) {
    for (const std::string& text : *texts) {
      const size_t at = text.find(kHeatMapOption);
      if (at == std::string::npos) continue;
      std::error_code absent;
      const std::string folder =
          split_items(text.substr(at), ModelParameters::kSwitches).front().substr(kHeatMapOption.size());
      for (const auto& file : std::filesystem::directory_iterator(folder, absent)) {
        if (file.path().filename().native().starts_with("cambi_heatmap_scale_")) files.push_back(file.path());
      }
    }
  }
  return files;
}

/// No result may take the place of something that the run reads, or of the other result.
void check_outputs(const ScoreRequest& request, std::vector<std::string> inputs) {
  namespace fs = std::filesystem;
  std::ranges::replace(inputs, "-", "/dev/stdin");
  for (const std::string& model : request.models) {
    const ModelParameters parameters = ModelParameters::parse(model);
    inputs.push_back(parameters.path);
    if (const auto file = parameters.version.empty() ? std::nullopt : find_model(parameters.version))
      inputs.push_back(file->string());
  }
  std::error_code ignored;
  std::vector<std::string> outputs = earlier_heat_maps(request);
  outputs.insert(outputs.end(), {request.output, request.plot});
  for (const std::string& output : outputs) {
    for (const std::string& input : inputs) {
      if (fs::equivalent(output, input, ignored))
        throw Error(fmt::format("the output {} is also an input; choose another name", output));
    }
  }
  if (request.output.empty() || request.plot.empty()) return;
  const fs::path log = fs::weakly_canonical(fs::absolute(request.output), ignored);
  if (request.output == request.plot ||
      (!log.empty() && log == fs::weakly_canonical(fs::absolute(request.plot), ignored)))
    throw Error(fmt::format("--output and --plot both name {}; choose another name", request.plot));
}

/// How a request gets its clips, and how many others are scored beside it.
struct Rung {
  std::function<std::unique_ptr<ClipPair>()> open;
  int of = 1;
};

/// A clip that loops is being timed, so it runs as a long one would.
bool is_brief(const ClipPair& clips) {
  constexpr int64_t kMostFrames = 1000;
  constexpr int64_t kMostPixels = int64_t{3840} * 2160 * 200;
  const ClipSelection& selection = clips.selection();
  const std::optional<int64_t> scored = clips.most_frames();
  const int64_t skipped = std::max(selection.skip[0], selection.skip[1]);
  return scored && !selection.loop && selection.decoding != Decoding::kGpu &&
         *scored <= std::min(kMostFrames, kMostPixels / clips.format().size.area()) - skipped;
}

ScoreResult score_clips(const ScoreRequest& request, MetricTable metrics, const Rung& rung) {
  const int threads = request.threads > 0 ? request.threads : tbb::this_task_arena::max_concurrency();
  std::optional<tbb::global_control> more_than_the_cores;
  if (threads > tbb::info::default_concurrency())
    more_than_the_cores.emplace(tbb::global_control::max_allowed_parallelism, threads);
  Session session(metrics, request.device, threads, request.subsample);
  ScoreResult result;
  for (const std::string& model : request.models)
    session.add_model(result.models.emplace_back(model, metrics), request.predict);
  if (!request.predict) result.models.clear();
  for (const std::string& feature : request.features) session.add_feature(feature);
  auto opening = std::async(std::launch::async, rung.open);
  // Decoding a large first frame takes as long as opening a card does, so the two go side by side.
  const bool opens_slowly = opening.wait_for(std::chrono::milliseconds(40)) == std::future_status::timeout;
  if (opens_slowly) session.open_device();
  const std::unique_ptr<ClipPair> opened = opening.get();
  ClipPair& clips = *opened;
  session.assume(kEncodingOption.name, encoding_of(clips.form().colour));
  if (const int depth = clips.form().conversions[1].stored.depth;
      depth != clips.format().depth && !request.clips.shifts_depth)
    session.assume("enc_bitdepth", depth);  // CAMBI undoes the dither of a clip that had 8 bits.
  if (request.if_brief && is_brief(clips)) request.if_brief();
  session.start(clips.format(), clips.most_frames());
  result.format = clips.format();
  result.backend = session.backend();
  const ScoreRequest::Progress progress =
      request.watch ? request.watch(result, clips.most_frames()) : nullptr;

  const Job& job = session.job();
  if (request.clips.decoding == Decoding::kGpu && result.backend != "cuda")
    throw Error("--decoder gpu needs the cuda backend, and this run has " + result.backend);
  const auto started = std::chrono::steady_clock::now();
  clips.decode_on(result.backend == "cuda" ? session.engine().decoding() : std::nullopt, job.planes(0),
                  rung.of);
  const auto frames = static_cast<double>(session.read(clips, [&](int64_t frame, std::span<const Sum> sums) {
    for (const Task& task : job.tasks()) {
      if (request.keep_sums && frame % job.stride() == 0)
        std::ranges::copy(sums.subspan(task.first_sum, task.named_count), std::back_inserter(result.sums));
    }
    if (progress) progress(frame + 1);
  }));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  result.remarks = clips.finish();
  result.skipped = clips.selection().skip;
  result.percentiles = request.percentiles;
  result.frames_per_second = frames / elapsed.count();
  result.uploads_per_frame = static_cast<double>(session.engine().uploads()) / frames;
  result.scores = std::move(session.finish());
  for (const Task& task : job.tasks()) result.metrics.push_back({std::string(task.name), task.suffix});
  if (request.keep_sums) result.sum_names = job.sum_names();
  return result;
}

void prepare(ScoreRequest& request, std::span<const std::string> clips) {
  if (request.models.empty() && request.predict) request.models.emplace_back("version=vmaf_v0.6.1");
  if (!request.plot.empty() && request.models.empty() &&
      std::ranges::count(request.features, "null") == std::ssize(request.features))
    throw Error("--plot has nothing to show; give a --model or a --feature");
  check_outputs(request, {clips.begin(), clips.end()});
}

ScoreResult score_and_write(const ScoreRequest& request, MetricTable metrics, const Rung& rung) {
  std::optional<base::AtomicFile> log;
  std::optional<base::AtomicFile> plot;
  if (!request.output.empty()) log.emplace(request.output);
  if (!request.plot.empty()) plot.emplace(request.plot);

  ScoreResult result = score_clips(request, metrics, rung);
  const auto write_plot = [&] {
    plot->write(plot_page(result, request.clips));
    plot->commit();
  };
  // The log comes first, since a plot that cannot be written should not cost the results. But a pipe or a
  // stream comes after any file, since a reader that goes away ends the program.
  std::error_code absent;
  const bool is_plot_first =
      plot && (base::descriptor_named(request.output) || std::filesystem::is_fifo(request.output, absent));
  if (is_plot_first) write_plot();
  if (log) {
    write_log(result, request.format, request.precision, *log);
    log->commit();
  }
  if (plot && !is_plot_first) write_plot();
  return result;
}

/// The rungs would write over one another.
void refuse_shared_outputs(std::span<const ScoreRequest> requests) {
  std::set<std::filesystem::path> outputs;
  for (const ScoreRequest& request : requests) {
    for (const std::string& output : {request.output, request.plot}) {
      if (output.empty()) continue;
      std::error_code is_a_pipe;
      const std::filesystem::path real =
          std::filesystem::weakly_canonical(std::filesystem::absolute(output), is_a_pipe);
      if (!outputs.insert(is_a_pipe ? std::filesystem::path(output) : real).second)
        throw Error(fmt::format("two results would go to {}; give each distorted clip its own", output));
    }
    for (const auto* texts : {&request.features, &request.models}) {
      if (std::ranges::any_of(
              *texts, [](const std::string& text) { return text.find(kHeatMapOption) != std::string::npos; }))
        throw Error("heat maps can be written for only one distorted clip at a time");
    }
  }
}

}  // namespace

ScoreResult score(ScoreRequest request, MetricTable metrics) {
  prepare(request, request.clips.paths);
  return score_and_write(request, metrics, {[&] { return std::make_unique<ClipPair>(request.clips); }});
}

std::vector<std::future<ScoreResult>> score_ladder(std::vector<ScoreRequest> requests, MetricTable metrics) {
  const ClipSelection& selection = requests.at(0).clips;
  if (selection.loop) throw Error("--loop takes only one distorted clip");
  std::vector<std::string> paths = {selection.paths[0]};
  for (const ScoreRequest& request : requests) paths.push_back(request.clips.paths[1]);
  for (ScoreRequest& request : requests) prepare(request, paths);
  refuse_shared_outputs(requests);
  std::vector<ByteSource> sources = open_sources(paths, selection);
  std::vector<std::unique_ptr<Input>> references =
      share(Input::open(std::move(sources[0]), selection.raw), requests.size());

  // A rung owns its arguments, so that it lets go of the reference as soon as it ends.
  const auto climb = [metrics, count = static_cast<int>(requests.size())](const ScoreRequest& request,
                                                                          std::unique_ptr<Input> reference,
                                                                          ByteSource distorted) {
    const auto open = [&] {
      return std::make_unique<ClipPair>(
          request.clips, Inputs{std::move(reference), Input::open(std::move(distorted), request.clips.raw)});
    };
    return score_and_write(request, metrics, {open, count});
  };
  std::vector<std::future<ScoreResult>> results(requests.size());
  for (size_t i = 0; i < requests.size(); ++i)
    results[i] = std::async(std::launch::async, climb, requests[i], std::move(references[i]),
                            std::move(sources[i + 1]));
  return results;
}

}  // namespace twinproof::video
