#pragma once

#include <string>
#include <vector>

#include "video/job.h"
#include "video/model_file.h"

namespace twinproof::video {

/// One --model: a model file, with the user's switches applied and its features tied to metrics.
class Model {
 public:
  /// `parameters` is `version=V` or `path=FILE`, with more items after colons. The metrics that the model
  /// reads are added to `requests`.
  static Model load(std::string_view parameters, Requests& requests);

  /// Its key in the output.
  const std::string& name() const { return name_; }
  /// The version or the path, which is what messages call it.
  const std::string& label() const { return label_; }

  /// Adds the model's column to `scores`, which must hold those of its features.
  void predict(Scores& scores) const;

 private:
  Model(std::string name, std::string label, ModelFile file)
      : name_(std::move(name)), label_(std::move(label)), file_(std::move(file)) {}

  std::string name_;
  std::string label_;
  ModelFile file_;
  std::vector<std::string> keys_;  // of the features
};

}  // namespace twinproof::video
