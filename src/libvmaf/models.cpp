// The functions of feature.h and model.h. They have no context, and so no log level: their errors are always
// told.
#include "libvmaf/models.h"

#include "kernels/video/metrics/table.h"

namespace twinproof::libvmaf {
namespace {

using Source = std::string video::ModelParameters::*;

video::Model loaded(const VmafModelConfig* config, Source source, const char* text) {
  video::ModelParameters parameters;
  parameters.*source = text_of(text);
  if (config != nullptr) {
    if (config->name != nullptr && *config->name != '\0') parameters.name = config->name;
    parameters.disable_clip = (config->flags & VMAF_MODEL_FLAG_DISABLE_CLIP) != 0;
    parameters.enable_transform = (config->flags & VMAF_MODEL_FLAG_ENABLE_TRANSFORM) != 0;
  }
  return {parameters, video::all_metrics()};
}

/// Clients learn that a file is a collection from this refusal.
int load_model(VmafModel** model, const VmafModelConfig* config, Source source, const char* text) {
  return guarded(true, [&] {
    VmafModel*& made = given(model);
    video::Model found = loaded(config, source, text);
    if (found.is_collection())
      throw found.refusal("it is a collection, which vmaf_model_collection_load reads");
    made = new VmafModel{std::move(found)};
  });
}

int load_collection(VmafModel** model, VmafModelCollection** collection, const VmafModelConfig* config,
                    Source source, const char* text) {
  return guarded(true, [&] {
    VmafModel*& main = given(model);
    VmafModelCollection*& all = given(collection);
    auto found = std::make_unique<VmafModel>(loaded(config, source, text));
    if (!found->model.is_collection())
      throw found->model.refusal("it is no collection, so vmaf_model_load reads it");
    all = new VmafModelCollection{found->model};
    main = found.release();
  });
}

video::Model overloaded(video::Model model, const char* metric, const VmafFeatureDictionary* dictionary) {
  for (const auto& [option, value] : given(dictionary).options)
    model = model.overloaded({text_of(metric), option, value});
  return model;
}

}  // namespace
}  // namespace twinproof::libvmaf

using namespace twinproof::libvmaf;
using twinproof::video::ModelParameters;

int vmaf_feature_dictionary_set(VmafFeatureDictionary** dictionary, const char* option, const char* value) {
  return guarded(true, [&] {
    const std::pair item(text_of(option), text_of(value));
    if (given(dictionary) == nullptr) *dictionary = new VmafFeatureDictionary;
    (*dictionary)->options[item.first] = item.second;
  });
}

int vmaf_feature_dictionary_free(VmafFeatureDictionary** dictionary) {
  return guarded(true, [&] { delete std::exchange(given(dictionary), nullptr); });
}

int vmaf_model_load(VmafModel** model, VmafModelConfig* config, const char* version) {
  return load_model(model, config, &ModelParameters::version, version);
}

int vmaf_model_load_from_path(VmafModel** model, VmafModelConfig* config, const char* path) {
  return load_model(model, config, &ModelParameters::path, path);
}

int vmaf_model_collection_load(VmafModel** model, VmafModelCollection** collection, VmafModelConfig* config,
                               const char* version) {
  return load_collection(model, collection, config, &ModelParameters::version, version);
}

int vmaf_model_collection_load_from_path(VmafModel** model, VmafModelCollection** collection,
                                         VmafModelConfig* config, const char* path) {
  return load_collection(model, collection, config, &ModelParameters::path, path);
}

int vmaf_model_feature_overload(VmafModel* model, const char* metric, VmafFeatureDictionary* options) {
  return guarded(true, [&] {
    twinproof::video::Model& own = given(model).model;
    own = overloaded(own, metric, options);
    delete options;
  });
}

int vmaf_model_collection_feature_overload(VmafModel* model, VmafModelCollection** collection,
                                           const char* metric, VmafFeatureDictionary* options) {
  return guarded(true, [&] {
    twinproof::video::Model& main = given(model).model;
    twinproof::video::Model& all = given(given(collection)).model;
    std::tie(main, all) = std::pair(overloaded(main, metric, options), overloaded(all, metric, options));
    delete options;
  });
}

void vmaf_model_destroy(VmafModel* model) { delete model; }

void vmaf_model_collection_destroy(VmafModelCollection* collection) { delete collection; }
