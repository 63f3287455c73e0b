#include "video/model.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <set>

#include "host/files.h"
#include "host/text.h"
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

fs::path find_version(const std::string& version) {
  std::vector<std::string> folders = host::split(host::environment("TWINPROOF_MODEL_PATH").value_or(""), ':');
  std::erase(folders, "");
  folders.push_back(host::cache_folder() / "models");
  for (const fs::path folder : folders) {
    if (fs::path file = folder / (version + ".json"); fs::exists(file)) return file;
  }
  throw Error(fmt::format(
      "no {}.json in {}; set TWINPROOF_MODEL_PATH to the model folder of github.com/Netflix/vmaf, or "
      "give -n to score without a model",
      version, fmt::join(folders, ", ")));
}

ModelFile read_model(const fs::path& file) {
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

}  // namespace

Model Model::load(std::string_view parameters, Requests& requests) {
  std::string label(parameters);
  try {
    const Parameters given = parse_parameters(parameters);
    label = given.version.empty() ? given.path : given.version;
    Model model(given.name, label,
                read_model(given.version.empty() ? fs::path(given.path) : find_version(given.version)));
    if (given.disable_clip) model.file_.clip.reset();
    if (given.enable_transform && model.file_.transform) model.file_.transform->enabled = true;

    std::set<std::string, std::less<>> used;
    for (const ModelFeature& feature : model.file_.features) {
      const auto [info, key] = find_feature(requests.table(), feature.name);
      Request request{info, {info->name, info->options}};
      for (const auto& [option, value] : feature.options) request.options.set(option, value);
      for (const Overload& overload : given.overloads) {
        if (overload.metric == info->name) request.options.set(overload.option, overload.value);
      }
      if (key == "integer_motion")
        request.options.set("debug", "true");  // the one readable key that is optional
      requests.add(request);
      model.keys_.push_back(std::string(key) + request.options.suffix());
      used.emplace(info->name);
    }
    for (const Overload& overload : given.overloads) {
      if (used.contains(overload.metric)) continue;
      throw Error(fmt::format("it uses no metric '{}'; {}", overload.metric,
                              host::suggest(overload.metric, {used.begin(), used.end()})));
    }
    return model;
  } catch (const Error& error) {
    throw Error(fmt::format("problem loading model: {}: {}", label, error.what()));
  }
}

void Model::predict(Scores& scores) const {
  std::vector<const Column*> columns;
  for (const std::string& key : keys_) {
    columns.push_back(scores.find(key));
    if (columns.back() == nullptr)
      throw Error(fmt::format("{} reads {}, which its options switch off", label_, key));
  }
  std::vector<double> predictions(scores.rows());
  tbb::parallel_for(size_t{0}, predictions.size(), [&](size_t row) {
    std::vector<double> values(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) values[i] = columns[i]->values[row];
    predictions[row] = file_.predict(std::move(values));
  });
  for (int64_t row = 0; row < std::ssize(predictions); ++row)
    scores.add(name_, row * scores.stride(), predictions[row]);
}

}  // namespace twinproof::video
