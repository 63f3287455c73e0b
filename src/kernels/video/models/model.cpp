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

Error refusal_of(const std::string& label, std::string_view cause) {
  if (cause.starts_with(label + ": ")) cause.remove_prefix(label.size() + 2);
  return Error(base::one_line(fmt::format("problem loading model: {}: {}", label, cause)));
}

ModelParameters parse_parameters(std::string_view text) {
  ModelParameters parameters;
  constexpr auto& kSwitches = ModelParameters::kSwitches;
  for (const std::string& item : split_items(text, kSwitches)) {
    const std::string key = item.substr(0, item.find('='));
    const std::string value = key.size() < item.size() ? item.substr(key.size() + 1) : "";
    if (std::ranges::count(kSwitches, key) > 0) {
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

}  // namespace

ModelParameters ModelParameters::parse(std::string_view text) {
  try {
    return parse_parameters(text);
  } catch (const Error& error) {
    throw refusal_of(std::string(text), error.what());
  }
}

Model::Model(const ModelParameters& parameters, MetricTable metrics)
    : metrics_(metrics),
      overloads_(parameters.overloads),
      label_(parameters.version.empty() ? parameters.path : parameters.version) {
  try {
    const fs::path path =
        parameters.version.empty() ? fs::path(parameters.path) : require_model(parameters.version);
    for (ModelFile& file : read_models(path)) {
      if (parameters.disable_clip) file.clip.reset();
      if (parameters.enable_transform && file.transform) file.transform->enabled = true;
      keys_.push_back(keys_.empty() ? parameters.name
                                    : fmt::format("{}_{:04}", parameters.name, keys_.size()));
      members_.push_back({std::move(file)});
    }
    request_features();
    if (!is_collection()) return;
    for (const char* suffix : kBootstrapSuffixes) keys_.push_back(parameters.name + suffix);
  } catch (const Error& error) {
    throw refusal(error.what());
  }
}

Model Model::overloaded(const ModelParameters::Overload& overload) const {
  Model model = *this;
  model.overloads_.push_back(overload);
  try {
    model.request_features();
  } catch (const Error& error) {
    throw refusal(error.what());
  }
  return model;
}

void Model::request_features() {
  requests_.clear();
  feature_keys_.clear();
  std::set<std::string> used;
  for (Member& member : members_) {
    member.features.clear();
    for (const ModelFeature& feature : member.file.features) {
      const auto [info, base_key] = find_feature(metrics_, feature.name);
      MetricRequest& request = requests_.emplace_back(MetricRequest{info, {info->name, info->options}});
      for (const auto& [option, value] : feature.options) request.options.set(option, value);
      for (const auto& [metric, option, value] : overloads_) {
        if (metric == info->name) request.options.set(option, value);
      }
      if (base_key == "integer_motion")
        request.options.set("debug", "true");  // It is not written by default.
      const std::string key = std::string(base_key) + request.options.suffix();
      member.features.push_back(std::ranges::find(feature_keys_, key) - feature_keys_.begin());
      if (member.features.back() == feature_keys_.size()) feature_keys_.push_back(key);
      used.emplace(info->name);
    }
  }
  for (const ModelParameters::Overload& overload : overloads_) {
    if (std::ranges::count(metrics_, overload.metric, &MetricInfo::name) > 0) continue;
    throw Error(fmt::format("it uses no metric '{}'; {}", overload.metric,
                            base::suggest(overload.metric, {used.begin(), used.end()})));
  }
}

Error Model::refusal(std::string_view cause) const { return refusal_of(label_, cause); }

std::vector<double> Model::predict_frame(std::span<const double> features) const {
  std::vector<double> raw;
  std::vector<double> outputs;
  for (const Member& member : members_) {
    std::vector<double> values(member.features.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = features[member.features[i]];
    outputs.push_back(member.file.final_score(raw.emplace_back(member.file.raw_score(std::move(values)))));
  }
  if (!is_collection()) return outputs;
  // Member 0 was trained on all the data, and is no part of the resampling.
  const auto [bagging, stddev, low, high] = Bootstrap::of(std::span(raw).subspan(1), members_[1].file);
  outputs.insert(outputs.end(), {bagging, stddev, low, high});
  return outputs;
}

size_t Model::predict(Scores& scores, size_t begin, bool has_every_key) const {
  size_t end = SIZE_MAX;
  std::vector<const Column*> inputs;
  for (const std::string& key : feature_keys_) {
    const Column* input = inputs.emplace_back(scores.find(key));
    if (input == nullptr && !has_every_key) return begin;
    if (input == nullptr) throw Error(fmt::format("{} reads {}, which its options switch off", label_, key));
    end = std::min(end, input->values.size());
  }
  std::vector<double> outputs((end - begin) * keys_.size());
  tbb::parallel_for(begin, end, [&](size_t row) {
    std::vector<double> features(inputs.size());
    for (size_t i = 0; i < features.size(); ++i) features[i] = inputs[i]->values[row];
    std::ranges::copy(predict_frame(features), &outputs[(row - begin) * keys_.size()]);
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto row = static_cast<int64_t>(begin + i / keys_.size());
    scores.add(keys_[i % keys_.size()], row * scores.stride(), outputs[i]);
  }
  return end;
}

}  // namespace twinproof::video
