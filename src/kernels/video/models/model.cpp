#include "kernels/video/models/model.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "kernels/video/models/model_catalog.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace fs = std::filesystem;
namespace {

struct Overload {
  std::string metric;
  std::string option;
  std::string value;
};

struct Parameters {
  std::string version;
  std::string path;
  std::string name = "vmaf";
  bool disable_clip = false;
  bool enable_transform = false;
  std::vector<Overload> overloads;
};

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& item : base::split(text, ':')) {
    if (item.empty()) continue;
    const std::string key = item.substr(0, item.find('='));
    const std::string value = key.size() < item.size() ? item.substr(key.size() + 1) : "";
    if (key == "disable_clip" || key == "enable_transform") {
      if (item != key && value != "true" && value != "false") {
        throw Error(fmt::format("{} must be true or false, not '{}'", key, value));
      }
      (key == "disable_clip" ? parameters.disable_clip : parameters.enable_transform) = value != "false";
    } else if (key == "version" || key == "path" || key == "name") {
      if (value.empty()) throw Error(key + "= needs a value");
      (key == "version" ? parameters.version : key == "path" ? parameters.path : parameters.name) = value;
    } else if (const size_t dot = key.find('.'); dot != std::string::npos) {
      parameters.overloads.push_back({key.substr(0, dot), key.substr(dot + 1), value});
    } else {
      throw Error(
          fmt::format("unknown parameter '{}'; {}", key,
                      base::suggest(key, {"version", "path", "name", "disable_clip", "enable_transform"})));
    }
  }
  if (parameters.version.empty() && parameters.path.empty()) throw Error("version= or path= is needed");
  return parameters;
}

std::vector<ModelFile> read_models(const fs::path& file) {
  if (file.extension() == ".pkl") throw Error("pickled models are not supported; use the .json file");
  const std::string text = base::read_file(file);
  try {
    return ModelFile::parse(text);
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
}

std::pair<const MetricInfo*, std::string_view> find_feature(MetricTable table, const std::string& name) {
  for (const MetricInfo& info : table) {
    for (const Feature& feature : info.features) {
      if (feature.model_name == name) return {&info, feature.key};
    }
  }
  throw Error("it needs the feature " + name + ", which no metric here provides");
}

/// Requests the metric of each feature, and returns the keys under which their values will be.
std::vector<std::string> request_features(const ModelFile& file, const std::vector<Overload>& overloads,
                                          MetricTable metrics, std::vector<MetricRequest>& requests) {
  std::vector<std::string> keys;
  std::set<std::string, std::less<>> used;
  for (const ModelFeature& feature : file.features) {
    const auto [info, key] = find_feature(metrics, feature.name);
    MetricRequest request{info, {info->name, info->options}};
    for (const auto& [option, value] : feature.options) request.options.set(option, value);
    for (const Overload& overload : overloads) {
      if (overload.metric == info->name) request.options.set(overload.option, overload.value);
    }
    if (key == "integer_motion") request.options.set("debug", "true");  // It is not written by default.
    requests.push_back(request);
    keys.push_back(std::string(key) + request.options.suffix());
    used.emplace(info->name);
  }
  for (const Overload& overload : overloads) {
    if (used.contains(overload.metric)) continue;
    throw Error(fmt::format("it uses no metric '{}'; {}", overload.metric,
                            base::suggest(overload.metric, {used.begin(), used.end()})));
  }
  return keys;
}

}  // namespace

Model::Model(std::string_view parameters, MetricTable metrics) : label_(parameters) {
  try {
    const Parameters given = parse_parameters(parameters);
    label_ = given.version.empty() ? given.path : given.version;
    const fs::path path = given.version.empty() ? fs::path(given.path) : require_model(given.version);
    for (ModelFile& file : read_models(path)) {
      if (given.disable_clip) file.clip.reset();
      if (given.enable_transform && file.transform) file.transform->enabled = true;
      keys_.push_back(keys_.empty() ? given.name : fmt::format("{}_{:04}", given.name, keys_.size()));
      std::vector<std::string> keys = request_features(file, given.overloads, metrics, requests_);
      members_.push_back({std::move(file), std::move(keys)});
    }
    if (!is_collection()) return;
    for (const char* suffix : kBootstrapSuffixes) keys_.push_back(given.name + suffix);
  } catch (const Error& error) {
    throw refusal(error.what());
  }
}

Error Model::refusal(std::string_view cause) const {
  if (cause.starts_with(label_ + ": ")) cause.remove_prefix(label_.size() + 2);
  return Error(base::one_line(fmt::format("problem loading model: {}: {}", label_, cause)));
}

size_t Model::predict(Scores& scores, size_t begin, bool has_every_key) const {
  size_t end = SIZE_MAX;
  std::vector<std::vector<const Column*>> inputs(members_.size());
  for (size_t m = 0; m < members_.size(); ++m) {
    for (const std::string& key : members_[m].feature_keys) {
      const Column* input = inputs[m].emplace_back(scores.find(key));
      if (input == nullptr && !has_every_key) return begin;
      if (input == nullptr)
        throw Error(fmt::format("{} reads {}, which its options switch off", label_, key));
      end = std::min(end, input->values.size());
    }
  }
  std::vector<double> outputs((end - begin) * keys_.size());

  tbb::parallel_for(begin, end, [&](size_t row) {
    double* output = &outputs[(row - begin) * keys_.size()];
    std::vector<double> raw(members_.size());
    for (size_t m = 0; m < members_.size(); ++m) {
      std::vector<double> values(inputs[m].size());
      for (size_t i = 0; i < values.size(); ++i) values[i] = inputs[m][i]->values[row];
      raw[m] = members_[m].file.raw_score(std::move(values));
      *output++ = members_[m].file.final_score(raw[m]);
    }
    if (!is_collection()) return;
    // Member 0 was trained on all the data, and is no part of the resampling.
    const auto [bagging, stddev, low, high] = Bootstrap::of(std::span(raw).subspan(1), members_[1].file);
    for (const double value : {bagging, stddev, low, high}) *output++ = value;
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto row = static_cast<int64_t>(begin + i / keys_.size());
    scores.add(keys_[i % keys_.size()], row * scores.stride(), outputs[i]);
  }
  return end;
}

}  // namespace twinproof::video
