#pragma once

#include <string>
#include <vector>

#include "kernels/video/core/metric.h"
#include "kernels/video/models/model_file.h"

namespace twinproof::video {

struct ModelParameters {
  /// This sets an option of a metric that the model reads.
  struct Overload {
    std::string metric;
    std::string option;
    std::string value;
  };

  static constexpr std::array<std::string_view, 2> kSwitches = {"disable_clip", "enable_transform"};

  std::string version;
  std::string path;
  std::string name = "vmaf";
  bool disable_clip = false;
  bool enable_transform = false;
  std::vector<Overload> overloads;

  /// `text` is `version=V` or `path=FILE`, with more items after colons.
  static ModelParameters parse(std::string_view text);
};

/// A Model is one --model: a model file or a bootstrap collection, with the user's switches applied and its
/// features tied to metrics. It holds no state of a clip, so any number of sessions may use it.
class Model {
 public:
  /// A collection appends these to its name for the keys of a Bootstrap, which a log lists in this order.
  static constexpr std::array kBootstrapSuffixes = {"_bagging", "_stddev", "_ci_p95_lo", "_ci_p95_hi"};

  Model(const ModelParameters& parameters, MetricTable metrics);
  Model(std::string_view parameters, MetricTable metrics)
      : Model(ModelParameters::parse(parameters), metrics) {}

  /// Returns this model with one more overload. As in libvmaf, that of a metric which it does not read has no
  /// effect.
  Model overloaded(const ModelParameters::Overload& overload) const;

  /// The name is the key of the model's score. The label, its version or path, is what messages call it.
  const std::string& name() const { return keys_.front(); }
  const std::string& label() const { return label_; }
  bool is_collection() const { return members_.size() > 1; }
  /// The keys are the name and then, for a collection, those of the other members and of the statistics.
  const std::vector<std::string>& keys() const { return keys_; }
  const std::vector<MetricRequest>& requests() const { return requests_; }

  /// Returns the keys of the features that `predict_frame` will ask for.
  const std::vector<std::string>& feature_keys() const { return feature_keys_; }
  /// Returns one frame's value for each of `keys`, from its value for each of `feature_keys`.
  std::vector<double> predict_frame(std::span<const double> features) const;

  /// Adds the model's scores for the rows from `begin` on whose features are in `scores`, in parallel, and
  /// returns the first row that must still wait. With `has_every_key`, an absent feature is an error.
  size_t predict(Scores& scores, size_t begin, bool has_every_key) const;

  /// Returns the error for a model that cannot be used.
  Error refusal(std::string_view cause) const;

 private:
  struct Member {
    ModelFile file;
    std::vector<size_t> features;  // These are places in feature_keys_.
  };

  void request_features();

  MetricTable metrics_;
  std::vector<ModelParameters::Overload> overloads_;
  std::vector<std::string> feature_keys_;
  std::string label_;
  std::vector<std::string> keys_;
  std::vector<MetricRequest> requests_;
  std::vector<Member> members_;
};

}  // namespace twinproof::video
