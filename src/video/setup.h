// From the names that a user gives to the metrics, the models and the engine that compute them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "video/engine.h"
#include "video/model.h"

namespace twinproof::video {

/// What is wanted, before the format is known.
struct Setup {
  /// The texts are as --model and --feature take them; `backend_name` is auto, reference, cpu, or a
  /// GPU module's name. Throws for a name or an option that is unknown.
  Setup(const std::vector<std::string>& model_texts, const std::vector<std::string>& features,
        std::string backend_name, MetricTable metrics);

  Requests requests;
  std::vector<Model> models;
  /// A twin's name among the features, such as `vif_cuda`, has settled an "auto".
  std::string backend;
};

struct Backend {
  std::string name;
  std::unique_ptr<Engine> engine;
  bool needs_the_workers = false;  // so only the calling thread may drive it; see gpu/processor.h
};

/// "auto" is the first GPU that works, or else the CPU. A named backend never falls back: it throws.
Backend open_backend(const std::string& name, const Job& job, const EngineLimits& limits);

}  // namespace twinproof::video
