#pragma once

#include <string>
#include <vector>

#include "kernels/video/core/metric.h"
#include "kernels/video/models/model_file.h"

namespace twinproof::video {

/// A Model is one --model: a model file or a bootstrap collection, with the user's switches applied and its
/// features tied to metrics. It holds no state of a clip, so any number of sessions may use it.
class Model {
 public:
  /// A collection appends these to its name for the keys of a Bootstrap, which a log lists in this order.
  static constexpr std::array kBootstrapSuffixes = {"_bagging", "_stddev", "_ci_p95_lo", "_ci_p95_hi"};

  /// `parameters` is `version=V` or `path=FILE`, with more items after colons.
  Model(std::string_view parameters, MetricTable metrics);

  /// The name is the key of the model's score. The label, its version or path, is what messages call it.
  const std::string& name() const { return keys_.front(); }
  const std::string& label() const { return label_; }
  bool is_collection() const { return members_.size() > 1; }
  /// The keys are the name and then, for a collection, those of the other members and of the statistics.
  const std::vector<std::string>& keys() const { return keys_; }
  const std::vector<MetricRequest>& requests() const { return requests_; }

  /// Adds the model's scores for the rows from `begin` on whose features are in `scores`, in parallel, and
  /// returns the first row that must still wait. With `has_every_key`, an absent feature is an error.
  size_t predict(Scores& scores, size_t begin, bool has_every_key) const;

  /// Returns the error for a model that cannot be used.
  Error refusal(std::string_view cause) const;

 private:
  struct Member {
    ModelFile file;
    std::vector<std::string> feature_keys;
  };

  std::string label_;
  std::vector<std::string> keys_;
  std::vector<MetricRequest> requests_;
  std::vector<Member> members_;
};

}  // namespace twinproof::video
