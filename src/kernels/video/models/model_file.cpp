#include "kernels/video/models/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

using base::Json;

template <class T>
std::optional<T> optional_member(const Json& object, const char* name) {
  if (!object.contains(name) || object[name].is_null()) return std::nullopt;
  try {
    return object[name].get<T>();
  } catch (const Json::exception&) {
    throw Error(fmt::format("the member {} has the wrong type", name));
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

/// Returns the score's rescaling, and then each feature's.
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
  if (!object.is_object()) throw Error("the member score_transform has the wrong type");
  const auto is_on = [&](const char* name) {
    if (object.contains(name) && object[name].is_string()) return object[name] == "true";
    return optional_member<bool>(object, name).value_or(false);
  };
  ScoreTransform transform{.enabled = is_on("enabled"),
                           .at_most_input = is_on("out_lte_in"),
                           .at_least_input = is_on("out_gte_in")};
  const std::array p = {optional_member<double>(object, "p0"), optional_member<double>(object, "p1"),
                        optional_member<double>(object, "p2")};
  if (p[0] || p[1] || p[2]) transform.polynomial = {p[0].value_or(0), p[1].value_or(0), p[2].value_or(0)};
  if (const auto knots = optional_member<std::vector<std::vector<double>>>(object, "knots")) {
    for (const std::vector<double>& knot : *knots) {
      if (knot.size() == 2) transform.knots.push_back({knot[0], knot[1]});
    }
    const auto falls = [](const auto& a, const auto& b) { return b[0] <= a[0] || b[1] < a[1]; };
    if (knots->size() < 2 || knots->size() > 10 || knots->size() != transform.knots.size() ||
        std::ranges::adjacent_find(transform.knots, falls) != transform.knots.end()) {
      throw Error("knots must be 2 to 10 [x, y] pairs with x rising and y not falling");
    }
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

std::optional<std::array<double, 2>> read_clip(const Json& model) {
  const auto ends = optional_member<std::vector<double>>(model, "score_clip");
  if (!ends) return std::nullopt;
  if (ends->size() != 2 || ends->front() > ends->back()) throw Error("score_clip must be [low, high]");
  return std::array{ends->front(), ends->back()};
}

std::optional<ChromaCorrection> read_chroma_correction(const Json& model,
                                                       const std::vector<std::string>& names) {
  const auto weight = optional_member<double>(model, "chroma_correction_parameter");
  if (!weight) return std::nullopt;
  if (*weight == 0) throw Error("chroma_correction_parameter is 0");
  const auto only_one = [&](const char* part) {
    const auto has_part = [&](const std::string& name) { return name.find(part) != std::string::npos; };
    if (std::ranges::count_if(names, has_part) != 1)
      throw Error(fmt::format("chroma_correction_parameter needs exactly one {} feature", part));
    return static_cast<size_t>(std::ranges::find_if(names, has_part) - names.begin());
  };
  return ChromaCorrection{*weight, only_one("speed_chroma"), only_one("adm3")};
}

ModelFile read_single_model(const Json& file) {
  const auto model = member<Json>(file, "model_dict");
  const auto type = member<std::string>(model, "model_type");
  if (type != "LIBSVMNUSVR" && type != "BOOTSTRAP_LIBSVMNUSVR" && type != "RESIDUEBOOTSTRAP_LIBSVMNUSVR") {
    throw Error("the model_type " + type + " is not supported");
  }
  const auto names = member<std::vector<std::string>>(model, "feature_names");
  if (names.empty()) throw Error("feature_names is empty");
  const std::vector<Rescale> rescales = read_rescales(model, names.size() + 1);
  std::vector<std::map<std::string, Json>> options(names.size());
  if (model.contains("feature_opts_dicts")) {
    options = array_member<std::map<std::string, Json>>(model, "feature_opts_dicts", names.size());
  }
  ModelFile result{.score_rescale = rescales[0],
                   .svm = read_svm(model, names.size()),
                   .chroma_correction = read_chroma_correction(model, names),
                   .clip = read_clip(model)};
  for (size_t i = 0; i < names.size(); ++i) {
    ModelFeature& feature = result.features.emplace_back(ModelFeature{names[i], {}, rescales[i + 1]});
    for (const auto& [name, value] : options[i])
      feature.options[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  if (const auto transform = optional_member<Json>(model, "score_transform"))
    result.transform = read_transform(*transform);
  return result;
}

/// Interpolates between the two nearest of `sorted`.
double percentile(std::span<const double> sorted, double percent) {
  const double place = percent * static_cast<double>(sorted.size() - 1) / 100;
  const double below = std::floor(place);
  const double above = std::ceil(place);
  const double lower = sorted[static_cast<size_t>(below)];
  return below == above ? lower
                        : lower * (above - place) + sorted[static_cast<size_t>(above)] * (place - below);
}

}  // namespace

double ScoreTransform::operator()(double raw) const {
  double y = polynomial ? ((*polynomial)[0] + (*polynomial)[1] * raw) + (*polynomial)[2] * raw * raw : raw;
  if (!knots.empty()) {
    size_t j = 0;  // Both end segments extend outward.
    while (j + 2 < knots.size() && knots[j + 1][0] <= y) ++j;
    const double slope = (knots[j + 1][1] - knots[j][1]) / (knots[j + 1][0] - knots[j][0]);
    y = slope * y + (knots[j][1] - knots[j][0] * slope);
  }
  if (at_most_input) y = std::min(y, raw);
  return at_least_input ? std::max(y, raw) : y;
}

std::vector<ModelFile> ModelFile::parse(std::string_view json) {
  const Json file = base::parse_json(json);
  if (file.contains("model_dict") || !file.contains("0")) return {read_single_model(file)};

  // A gap in the numbers would silently drop the models after it from the statistics.
  size_t count = 0;
  for (const auto& item : file.items()) count += base::parse_number<size_t>(item.key()) ? 1 : 0;
  std::vector<ModelFile> models;
  while (models.size() < std::max<size_t>(count, 2)) {
    const std::string number = std::to_string(models.size());
    if (!file.contains(number)) throw Error(fmt::format(R"(the collection has no member "{}")", number));
    try {
      models.push_back(read_single_model(file[number]));
    } catch (const Error& error) {
      throw Error(fmt::format(R"(in the collection's member "{}": {})", number, error.what()));
    }
  }
  return models;
}

double ModelFile::raw_score(std::vector<double> values) const {
  for (size_t i = 0; i < values.size(); ++i) values[i] = features[i].rescale.apply(values[i]);
  if (chroma_correction) {
    // The test is on the value after the round trip, which turns the smallest ones into 0, as in libvmaf.
    const auto [weight, chroma, detail] = *chroma_correction;
    if (features[chroma].rescale.undo(values[chroma]) == 0) {
      values[chroma] =
          features[chroma].rescale.apply(-weight * features[detail].rescale.undo(values[detail]) + weight);
    }
  }
  return score_rescale.undo(svm.predict(values));
}

double ModelFile::final_score(double raw) const {
  const double score = transform && transform->enabled ? (*transform)(raw) : raw;
  return clip ? std::clamp(score, (*clip)[0], (*clip)[1]) : score;
}

Bootstrap Bootstrap::of(std::span<const double> raw_scores, const ModelFile& model) {
  const auto count = static_cast<double>(raw_scores.size());
  double sum = 0;
  for (const double raw : raw_scores) sum += raw;
  const double mean = sum / count;
  if (std::isnan(mean)) return {mean, mean, mean, mean};  // NaNs cannot be sorted
  double squares = 0;
  for (const double raw : raw_scores) squares += (raw - mean) * (raw - mean);

  constexpr double kStep = 0.01;  // A central difference carries the deviation to the final scale.
  const double slope = (model.final_score(mean + kStep) - model.final_score(mean - kStep)) / (2 * kStep);
  std::vector<double> sorted(raw_scores.begin(), raw_scores.end());
  std::ranges::sort(sorted);
  return {model.final_score(mean), std::sqrt(squares / count) * slope,
          model.final_score(percentile(sorted, 2.5)), model.final_score(percentile(sorted, 97.5))};
}

}  // namespace twinproof::video
