#include "video/setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/processor.h"
#include "host/gpu_backends.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

using host::kGpuBackends;

void check_backend_name(const std::string& name) {
  std::vector<std::string> names = {"auto", "reference", "cpu"};
  names.insert(names.end(), kGpuBackends.begin(), kGpuBackends.end());
  if (std::ranges::count(names, name) == 0)
    throw Error(fmt::format("unknown backend '{}'; {}", name, host::suggest(name, names)));
}

/// A twin's name, such as `vif_cuda`, is its metric on that backend, and the whole run then uses that
/// backend.
std::string without_twin_suffix(const std::string& feature, std::string& backend) {
  const std::string name = feature.substr(0, feature.find('='));
  for (const std::string_view gpu : kGpuBackends) {
    if (!name.ends_with(fmt::format("_{}", gpu))) continue;
    if (backend != "auto" && backend != gpu) {
      throw Error(fmt::format("the feature {} runs on {}, but the backend is {}", name, gpu, backend));
    }
    backend = gpu;
    return name.substr(0, name.size() - gpu.size() - 1) + feature.substr(name.size());
  }
  return feature;
}

/// Finds before the first frame what Scores would refuse after the last. Keys that no model can read, such as
/// the debug ones, are not known yet.
void check_model_keys(const std::vector<Model>& models, const Requests& requests) {
  std::map<std::string, std::string> writers;
  for (const auto& [info, options] : requests.list()) {
    for (const Feature& feature : info->features)
      writers[std::string(feature.key) + options.suffix()] = fmt::format("the metric {}", info->name);
  }
  for (const Model& model : models) {
    for (const std::string& key : model.keys()) {
      const auto [writer, is_new] = writers.try_emplace(key, "the model " + model.label());
      if (is_new) continue;
      throw Error(fmt::format("problem loading model: {}: {} writes the key '{}' too; give it another name=",
                              model.label(), writer->second, key));
    }
  }
}

}  // namespace

Setup::Setup(const std::vector<std::string>& model_texts, const std::vector<std::string>& features,
             std::string backend_name, MetricTable metrics)
    : requests(metrics), backend(std::move(backend_name)) {
  check_backend_name(backend);
  for (const std::string& text : model_texts) models.push_back(Model::load(text, requests));
  for (const std::string& feature : features) {
    if (feature != "null") requests.add(without_twin_suffix(feature, backend));
  }
  check_model_keys(models, requests);
}

Backend open_backend(const std::string& name, const Job& job, const EngineLimits& limits) {
  for (const std::string_view gpu : kGpuBackends) {
    if (name != gpu && name != "auto") continue;
    std::optional<gpu::Module> module;
    std::unique_ptr<gpu::Device> device;
    try {
      module = gpu::Module::find(gpu);
      // Our SIMD twins serve a processor better than the GPU kernels do.
      if (name == "auto" && gpu::is_a_processor(*module)) continue;
      device = module->open_device();
    } catch (const Error& error) {
      if (name == "auto") continue;
      throw Error(fmt::format("the {} backend is not available: {}", name, error.what()));
    }
    return {std::string(gpu), make_device_engine(job, *module, std::move(device), limits),
            gpu::is_a_processor(*module)};
  }
  if (name == "reference") return {name, make_host_engine(job, HostPath::kReference, limits)};
  return {"cpu", make_host_engine(job, HostPath::kSimd, limits)};
}

}  // namespace twinproof::video
