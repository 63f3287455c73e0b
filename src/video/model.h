#pragma once

#include <string>
#include <vector>

#include "video/job.h"
#include "video/model_file.h"

namespace twinproof::video {

/// One --model: a model file or a bootstrap collection, with the user's switches applied and its features
/// tied to metrics.
class Model {
 public:
  /// What a collection appends to its name for the keys of a Bootstrap, in their order in a log.
  static constexpr std::array kBootstrapSuffixes = {"_bagging", "_stddev", "_ci_p95_lo", "_ci_p95_hi"};

  /// `parameters` is `version=V` or `path=FILE`, with more items after colons. The metrics that the model
  /// reads are added to `requests`.
  static Model load(std::string_view parameters, Requests& requests);

  /// The key of its score.
  const std::string& name() const { return name_; }
  /// The version or the path, which is what messages call it.
  const std::string& label() const { return label_; }
  bool is_collection() const { return members_.size() > 1; }
  /// Every key that it writes: its name, then for a collection those of the other members and the statistics.
  std::vector<std::string> keys() const;

  /// Adds the models' columns to `scores`, which must hold those of their features, in the order of a log:
  /// first each one's name, then the collections' keys.
  static void predict_all(std::span<const Model> models, Scores& scores);

 private:
  struct Member {
    ModelFile file;
    std::vector<std::string> feature_keys;
  };

  Model() = default;
  /// One for each of `keys`.
  std::vector<Column> evaluate(const Scores& scores) const;

  std::string name_;
  std::string label_;
  std::vector<Member> members_;
};

}  // namespace twinproof::video
