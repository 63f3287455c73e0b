// A ModelFile is a VMAF model as its JSON file states it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/video/models/svm.h"

namespace twinproof::video {

struct Rescale {
  double slope = 1;
  double intercept = 0;

  double apply(double x) const { return slope * x + intercept; }
  double undo(double y) const { return (y - intercept) / slope; }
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

/// Where the chroma feature is exactly 0, it is replaced by `weight` · (1 − the detail feature).
struct ChromaCorrection {
  double weight = 0;
  size_t chroma = 0;  // These two are indices of features.
  size_t detail = 0;
};

struct ModelFile {
  std::vector<ModelFeature> features;
  Rescale score_rescale;
  Svm svm;
  std::optional<ChromaCorrection> chroma_correction;
  std::optional<ScoreTransform> transform;
  std::optional<std::array<double, 2>> clip;

  /// Reads the one model of a plain file, or the two or more of a bootstrap collection. Throws, naming the
  /// member or the position, unless all are sound.
  static std::vector<ModelFile> parse(std::string_view json);

  /// Returns the regression's result for one frame, from its values of `features`.
  double raw_score(std::vector<double> values) const;
  /// Transforms and clips a raw score.
  double final_score(double raw) const;
};

/// A Bootstrap is what the resampled models of a collection say together about one frame.
struct Bootstrap {
  double bagging = 0;
  double stddev = 0;
  double low = 0;  // The ends of the 95% interval.
  double high = 0;

  /// Takes their raw scores, of which there is at least one, to the final scale of `model`.
  static Bootstrap of(std::span<const double> raw_scores, const ModelFile& model);
};

}  // namespace twinproof::video
