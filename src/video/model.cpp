#include "video/model.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <set>

#include "host/files.h"
#include "host/text.h"
#include "twinproof/error.h"
#include "video/model_catalog.h"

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
  for (const std::string& item : host::split(text, ':')) {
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
                      host::suggest(key, {"version", "path", "name", "disable_clip", "enable_transform"})));
    }
  }
  if (parameters.version.empty() && parameters.path.empty()) throw Error("version= or path= is needed");
  return parameters;
}

std::vector<ModelFile> read_models(const fs::path& file) {
  if (file.extension() == ".pkl") throw Error("pickled models are not supported; use the .json file");
  const std::string text = host::read_file(file);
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
                                          Requests& requests) {
  std::vector<std::string> keys;
  std::set<std::string, std::less<>> used;
  for (const ModelFeature& feature : file.features) {
    const auto [info, key] = find_feature(requests.table(), feature.name);
    Request request{info, {info->name, info->options}};
    for (const auto& [option, value] : feature.options) request.options.set(option, value);
    for (const Overload& overload : overloads) {
      if (overload.metric == info->name) request.options.set(overload.option, overload.value);
    }
    if (key == "integer_motion") request.options.set("debug", "true");  // it is not written by default
    requests.add(request);
    keys.push_back(std::string(key) + request.options.suffix());
    used.emplace(info->name);
  }
  for (const Overload& overload : overloads) {
    if (used.contains(overload.metric)) continue;
    throw Error(fmt::format("it uses no metric '{}'; {}", overload.metric,
                            host::suggest(overload.metric, {used.begin(), used.end()})));
  }
  return keys;
}

void add_column(const Column& column, Scores& scores) {
  for (int64_t row = 0; row < std::ssize(column.values); ++row)
    scores.add(column.key, row * scores.stride(), column.values[row]);
}

}  // namespace

Model Model::load(std::string_view parameters, Requests& requests) {
  Model model;
  model.label_ = parameters;
  try {
    const Parameters given = parse_parameters(parameters);
    model.name_ = given.name;
    model.label_ = given.version.empty() ? given.path : given.version;
    const fs::path path = given.version.empty() ? fs::path(given.path) : require_model(given.version);
    for (ModelFile& file : read_models(path)) {
      if (given.disable_clip) file.clip.reset();
      if (given.enable_transform && file.transform) file.transform->enabled = true;
      std::vector<std::string> keys = request_features(file, given.overloads, requests);
      model.members_.push_back({std::move(file), std::move(keys)});
    }
    return model;
  } catch (const Error& error) {
    std::string_view cause = error.what();  // may quote the file, and start with its path
    if (cause.starts_with(model.label_ + ": ")) cause.remove_prefix(model.label_.size() + 2);
    throw Error(host::one_line(fmt::format("problem loading model: {}: {}", model.label_, cause)));
  }
}

std::vector<std::string> Model::keys() const {
  std::vector<std::string> keys = {name_};
  if (!is_collection()) return keys;
  for (size_t m = 1; m < members_.size(); ++m) keys.push_back(fmt::format("{}_{:04}", name_, m));
  for (const char* suffix : kBootstrapSuffixes) keys.push_back(name_ + suffix);
  return keys;
}

std::vector<Column> Model::evaluate(const Scores& scores) const {
  std::vector<std::vector<const Column*>> inputs(members_.size());
  for (size_t m = 0; m < members_.size(); ++m) {
    for (const std::string& key : members_[m].feature_keys) {
      inputs[m].push_back(scores.find(key));
      if (inputs[m].back() == nullptr)
        throw Error(fmt::format("{} reads {}, which its options switch off", label_, key));
    }
  }
  std::vector<Column> outputs;
  for (std::string& key : keys()) outputs.push_back({std::move(key), std::vector<double>(scores.rows())});

  tbb::parallel_for(size_t{0}, scores.rows(), [&](size_t row) {
    auto output = outputs.begin();
    std::vector<double> raw(members_.size());
    for (size_t m = 0; m < members_.size(); ++m) {
      std::vector<double> values(inputs[m].size());
      for (size_t i = 0; i < values.size(); ++i) values[i] = inputs[m][i]->values[row];
      raw[m] = members_[m].file.raw_score(std::move(values));
      (output++)->values[row] = members_[m].file.final_score(raw[m]);
    }
    if (!is_collection()) return;
    // Member 0 was trained on all the data, and is no part of the resampling.
    const auto [bagging, stddev, low, high] = Bootstrap::of(std::span(raw).subspan(1), members_[1].file);
    for (const double value : {bagging, stddev, low, high}) (output++)->values[row] = value;
  });
  return outputs;
}

void Model::predict_all(std::span<const Model> models, Scores& scores) {
  std::vector<Column> later;
  for (const Model& model : models) {
    std::vector<Column> columns = model.evaluate(scores);
    add_column(columns.front(), scores);
    std::move(columns.begin() + 1, columns.end(), std::back_inserter(later));
  }
  for (const Column& column : later) add_column(column, scores);
}

}  // namespace twinproof::video
