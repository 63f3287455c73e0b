// A VMAF model as its JSON file states it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "video/svm.h"

namespace twinproof::video {

/// y = slope · x + intercept.
struct Rescale {
  double slope = 1;
  double intercept = 0;
};

struct ModelFeature {
  std::string name;
  std::map<std::string, std::string> options;
  Rescale rescale;
};

struct ScoreTransform {
  bool enabled = false;
  std::optional<std::array<double, 3>> polynomial;
  std::vector<std::array<double, 2>> knots;
  bool at_most_input = false;
  bool at_least_input = false;

  double operator()(double raw) const;
};

struct ModelFile {
  std::vector<ModelFeature> features;
  Rescale score_rescale;
  Svm svm;
  std::optional<ScoreTransform> transform;
  std::optional<std::array<double, 2>> clip;

  /// Throws, naming the member or the position, for anything but a sound single model.
  static ModelFile parse(std::string_view json);

  /// The score of one frame, from its values of `features`.
  double predict(std::vector<double> values) const;
};

}  // namespace twinproof::video
