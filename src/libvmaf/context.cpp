#include "libvmaf/context.h"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>

#include "base/text.h"
#include "kernels/video/core/format.h"
#include "kernels/video/metrics/table.h"
#include "kernels/video/simd/tiles.h"

namespace twinproof::libvmaf {
namespace {

/// The scores of a key are one array, so an import far beyond the clip must not allocate it.
constexpr int64_t kMostImportedFrames = int64_t{1} << 26;

DeviceRef device_for(const VmafConfiguration& config) {
  if (config.gpumask != 0) return {"cpu"};
  const std::string chosen = base::environment("TWINPROOF_VMAF_BACKEND").value_or("");
  return {chosen.empty() ? "auto" : chosen};
}

int threads_for(const VmafConfiguration& config) {
  const int cores = tbb::info::default_concurrency();
  return config.n_threads == 0 ? cores : static_cast<int>(std::min<unsigned>(config.n_threads, cores));
}

/// libvmaf knows some keys by the longer names that model files use.
std::string key_named(const std::string& name) {
  for (const video::MetricInfo& metric : video::all_metrics()) {
    if (const auto found = std::ranges::find(metric.features, name, &video::Feature::model_name);
        found != metric.features.end())
      return std::string(found->key);
  }
  return name;
}

}  // namespace

Context::Context(const VmafConfiguration& config)
    : config_(config),
      session_(video::all_metrics(), device_for(config), threads_for(config),
               std::max(config.n_subsample, 1U)),
      imported_(session_.scores().stride()),
      predicted_(session_.scores().stride()) {
  if (config.cpumask != 0) video::forbid_instruction_sets(static_cast<uint32_t>(config.cpumask));
}

void Context::use_feature(const std::string& metric, const VmafFeatureDictionary* options) {
  std::vector<std::string> items;
  for (const auto& [option, value] : options != nullptr ? options->options : VmafFeatureDictionary().options)
    items.push_back(video::escaped_colons(fmt::format("{}={}", option, value)));
  session_.add_feature(items.empty() ? metric : fmt::format("{}={}", metric, fmt::join(items, ":")));
}

void Context::use_cuda(const CudaContext& cuda) {
  if (format_) throw Error("a CUDA state must be imported before the first pictures");
  cuda_ = cuda;
  if (config_.gpumask == 0) session_.use_device({"cuda", cuda.device()});
}

void Context::import_score(const std::string& name, int64_t frame, double value) {
  if (frame >= kMostImportedFrames)
    throw Error(fmt::format("a score can be imported for the first {} frames only", kMostImportedFrames));
  if (name.empty()) throw Error("an imported score needs a name");
  const std::string key = key_named(name);
  if (imported_.has(key, frame) || session_.scores().find(key) != nullptr)
    throw Error(fmt::format("{} already has a value for frame {}", name, frame));
  imported_.put(key, frame, value);
}

void Context::start(const VmafPicture& picture) {
  const video::Format format = format_of(picture);
  if (picture.pix_fmt == VMAF_PIX_FMT_YUV400P) session_.assume("enable_chroma", 0);
  session_.start(format);
  format_ = format;
  started_ = std::chrono::steady_clock::now();
  if (config_.log_level >= VMAF_LOG_LEVEL_INFO)
    fmt::print(stderr, "libvmaf INFO twinproof scores on {}\n", session_.backend());
}

void Context::read(const VmafPicture& reference, const VmafPicture& distorted, int64_t frame) {
  if (frame != frames_)
    throw Error(fmt::format("the pictures have the index {}, and {} is next", frame, frames_));
  for (const VmafPicture* picture : {&distorted, &reference}) {
    if (const video::Format wanted = format_.value_or(format_of(reference)); format_of(*picture) != wanted)
      throw Error(fmt::format("frame {} has a picture of {}, and the clip is {}", frame,
                              describe(format_of(*picture)), describe(wanted)));
  }
  if (!format_) start(reference);
  const auto needs_chroma = [&](size_t side) { return (session_.job().planes(frame)[side] >> 1).any(); };
  session_.push({views_[0].of(reference, needs_chroma(0)), views_[1].of(distorted, needs_chroma(1))});
  ++frames_;
  elapsed_ = std::chrono::steady_clock::now() - started_;
}

void Context::flush() {
  if (frames_ > 0 && !is_flushed_) {
    session_.finish();
    elapsed_ = std::chrono::steady_clock::now() - started_;
  }
  is_flushed_ = frames_ > 0;
}

std::vector<double> Context::values_of(const std::string& key, int64_t first, int64_t last) {
  const video::Column* imported = imported_.find(key);
  if (imported == nullptr && !predicted_.has(key, first)) {
    const std::span<const double> values = session_.values(key, first, last);
    if (values.empty()) throw NotYet();
    return {values.begin(), values.end()};
  }
  const video::Scores& scores = imported != nullptr ? imported_ : predicted_;
  std::vector<double> values;
  for (int64_t frame = numeric::round_up(first, scores.stride()); frame <= last; frame += scores.stride()) {
    if (!scores.has(key, frame)) throw NotYet();
    values.push_back(scores.find(key)->values[frame / scores.stride()]);
  }
  if (values.empty()) throw Error(fmt::format("no frame from {} to {} is reported", first, last));
  return values;
}

std::vector<double> Context::feature_scores(const std::string& name, int64_t first, int64_t last) {
  return values_of(key_named(name), first, last);
}

std::vector<std::vector<double>> Context::model_scores(const video::Model& model, size_t keys, int64_t first,
                                                       int64_t last) {
  std::vector<std::vector<double>> features;
  for (const std::string& key : model.feature_keys()) features.push_back(values_of(key, first, last));
  std::vector scores(keys, std::vector<double>(features.at(0).size()));
  tbb::parallel_for(size_t{0}, features[0].size(), [&](size_t row) {
    const numeric::IeeeArithmetic ieee;
    std::vector<double> own(features.size());
    for (size_t i = 0; i < own.size(); ++i) own[i] = features[i][row];
    own = model.predict_frame(own);
    for (size_t k = 0; k < keys; ++k) scores[k][row] = own[k];
  });
  // Of two models with one name, the log has the one that was asked first.
  for (size_t k = 0; k < keys; ++k) {
    int64_t frame = numeric::round_up(first, predicted_.stride());
    for (const double score : scores[k]) {
      if (!predicted_.has(model.keys()[k], frame)) predicted_.put(model.keys()[k], frame, score);
      frame += predicted_.stride();
    }
  }
  return scores;
}

void Context::write_log(const std::string& path, video::LogFormat format) {
  base::AtomicFile file(path);
  session_.catch_up();
  video::ScoreResult result{.format = format_.value_or(video::Format{}),
                            .backend = session_.backend(),
                            .scores = session_.scores(),
                            .frames_per_second = static_cast<double>(frames_) / elapsed_.count()};
  for (const auto& [info, options] : session_.requests().list())
    result.metrics.push_back({std::string(info->name), options.suffix()});
  for (const video::Scores* more : {&imported_, &predicted_}) {
    for (const video::Column& column : more->columns()) {
      if (result.scores.find(column.key) != nullptr)
        throw Error(fmt::format("the log cannot have two values under the key {}", column.key));
      for (size_t row = 0; row < column.values.size(); ++row)
        result.scores.put(column.key, static_cast<int64_t>(row) * more->stride(), column.values[row]);
    }
  }
  video::write_log(result, format, {}, file);
  file.commit();
}

}  // namespace twinproof::libvmaf
