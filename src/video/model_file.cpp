#include "video/model_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/json.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

using host::Json;

template <class T>
std::optional<T> optional_member(const Json& object, const char* name) {
  if (!object.contains(name) || object[name].is_null()) return std::nullopt;
  try {
    return object[name].get<T>();
  } catch (const Json::exception&) {
    throw Error(fmt::format("the member {} has the wrong type or length", name));
  }
}

template <class T>
T member(const Json& object, const char* name) {
  std::optional<T> value = optional_member<T>(object, name);
  if (!value) throw Error(fmt::format("the member {} is missing", name));
  return std::move(*value);
}

template <class T>
std::vector<T> array_member(const Json& object, const char* name, size_t length) {
  auto values = member<std::vector<T>>(object, name);
  if (values.size() != length)
    throw Error(fmt::format("{} has {} elements and needs {}", name, values.size(), length));
  return values;
}

/// The score's, then each feature's.
std::vector<Rescale> read_rescales(const Json& model, size_t count) {
  std::vector<Rescale> rescales(count);
  const auto type = member<std::string>(model, "norm_type");
  if (type == "none") return rescales;
  if (type != "linear_rescale") throw Error("norm_type must be linear_rescale or none, not " + type);
  const auto slopes = array_member<double>(model, "slopes", count);
  const auto intercepts = array_member<double>(model, "intercepts", count);
  if (std::ranges::count(slopes, 0) > 0) throw Error("slopes has a zero");
  for (size_t i = 0; i < count; ++i) rescales[i] = {slopes[i], intercepts[i]};
  return rescales;
}

ScoreTransform read_transform(const Json& object) {
  const auto is_on = [&](const char* name) {
    return object.contains(name) && (object[name] == "true" || object[name] == true);
  };
  ScoreTransform transform{.enabled = is_on("enabled"),
                           .at_most_input = is_on("out_lte_in"),
                           .at_least_input = is_on("out_gte_in")};
  const std::array p = {optional_member<double>(object, "p0"), optional_member<double>(object, "p1"),
                        optional_member<double>(object, "p2")};
  if (p[0] || p[1] || p[2]) transform.polynomial = {p[0].value_or(0), p[1].value_or(0), p[2].value_or(0)};
  if (auto knots = optional_member<std::vector<std::array<double, 2>>>(object, "knots")) {
    const auto falls = [](const auto& a, const auto& b) { return b[0] <= a[0] || b[1] < a[1]; };
    if (knots->size() < 2 || knots->size() > 10 ||
        std::ranges::adjacent_find(*knots, falls) != knots->end()) {
      throw Error("knots must be 2 to 10 [x, y] pairs with x rising and y not falling");
    }
    transform.knots = std::move(*knots);
  }
  return transform;
}

Svm read_svm(const Json& model, size_t dimensions) {
  const auto text = member<std::string>(model, "model");
  try {
    return {text, dimensions};
  } catch (const Error& error) {
    throw Error(fmt::format("the libsvm text in the member model: {}", error.what()));
  }
}

}  // namespace

double ScoreTransform::operator()(double raw) const {
  double y = polynomial ? ((*polynomial)[0] + (*polynomial)[1] * raw) + (*polynomial)[2] * raw * raw : raw;
  if (!knots.empty()) {
    size_t j = 0;  // both end segments extend outward
    while (j + 2 < knots.size() && knots[j + 1][0] <= y) ++j;
    const double slope = (knots[j + 1][1] - knots[j][1]) / (knots[j + 1][0] - knots[j][0]);
    y = slope * y + (knots[j][1] - knots[j][0] * slope);
  }
  if (at_most_input) y = std::min(y, raw);
  return at_least_input ? std::max(y, raw) : y;
}

ModelFile ModelFile::parse(std::string_view json) {
  const Json file = host::parse_json(json);
  if (file.is_object() && file.contains("0")) throw Error("bootstrap collections are not supported");
  const auto model = member<Json>(file, "model_dict");
  const auto type = member<std::string>(model, "model_type");
  if (type != "LIBSVMNUSVR" && type != "BOOTSTRAP_LIBSVMNUSVR" && type != "RESIDUEBOOTSTRAP_LIBSVMNUSVR") {
    throw Error("the model_type " + type + " is not supported");
  }
  if (model.contains("chroma_correction_parameter")) {
    throw Error("models with a chroma_correction_parameter (v1.0.16) are not supported");
  }

  const auto names = member<std::vector<std::string>>(model, "feature_names");
  if (names.empty()) throw Error("feature_names is empty");
  const std::vector<Rescale> rescales = read_rescales(model, names.size() + 1);
  std::vector<std::map<std::string, Json>> options(names.size());
  if (model.contains("feature_opts_dicts")) {
    options = array_member<std::map<std::string, Json>>(model, "feature_opts_dicts", names.size());
  }
  ModelFile result{{},
                   rescales[0],
                   read_svm(model, names.size()),
                   {},
                   optional_member<std::array<double, 2>>(model, "score_clip")};
  for (size_t i = 0; i < names.size(); ++i) {
    ModelFeature& feature = result.features.emplace_back(ModelFeature{names[i], {}, rescales[i + 1]});
    for (const auto& [name, value] : options[i])
      feature.options[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  if (const auto transform = optional_member<Json>(model, "score_transform"))
    result.transform = read_transform(*transform);
  return result;
}

double ModelFile::predict(std::vector<double> values) const {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = features[i].rescale.slope * values[i] + features[i].rescale.intercept;
  double score = (svm.predict(values) - score_rescale.intercept) / score_rescale.slope;
  if (transform && transform->enabled) score = (*transform)(score);
  if (clip && score < (*clip)[0]) return (*clip)[0];
  if (clip && score > (*clip)[1]) return (*clip)[1];
  return score;
}

}  // namespace twinproof::video
