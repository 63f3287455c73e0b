// The functions of libvmaf.h and libvmaf_cuda.h, which check their arguments and pass them to a Context.
#include <fmt/format.h>
#include <libvmaf/version.h>

#include "libvmaf/context.h"
#include "libvmaf/models.h"
#include "twinproof/version.h"

using namespace twinproof;
using namespace twinproof::libvmaf;

struct VmafContext {
  Context context;
  bool is_logged;
  std::mutex mutex = {};
};

struct VmafCudaState {
  CudaContext cuda;
};

namespace {

template <class Work>
int in_context(VmafContext* handle, const Work& work) {
  return guarded(handle == nullptr || handle->is_logged, [&] {
    const std::scoped_lock lock(given(handle).mutex);
    work(handle->context);
  });
}

double pooled(std::span<const double> values, VmafPoolingMethod method) {
  if (method <= VMAF_POOL_METHOD_UNKNOWN || method >= VMAF_POOL_METHOD_NB)
    throw Error("the pooling method is unknown");
  const auto [min, max, mean, harmonic_mean] = video::Pooled::of(values);
  return std::array{min, max, mean, harmonic_mean}.at(method - VMAF_POOL_METHOD_MIN);
}

int fetch(VmafContext* context, bool is_for_cuda, VmafPicture* picture) {
  return in_context(context, [&](Context& own) {
    VmafPicture& fetched = given(picture);
    const std::optional<PictureStock>& stock = own.stock(is_for_cuda);
    if (!stock) throw Error("no pictures were preallocated");
    fetched = stock->fetch();
  });
}

}  // namespace

const char* vmaf_version() {
  static const std::string kText = fmt::format("{}.{}.{}-twinproof-{}", VMAF_API_VERSION_MAJOR,
                                               VMAF_API_VERSION_MINOR, VMAF_API_VERSION_PATCH, kVersion);
  return kText.c_str();
}

int vmaf_init(VmafContext** context, VmafConfiguration config) {
  const bool is_logged = config.log_level != VMAF_LOG_LEVEL_NONE;
  return guarded(is_logged, [&] {
    VmafContext*& made = given(context);
    made = new VmafContext{Context(config), is_logged};
  });
}

int vmaf_close(VmafContext* context) {
  return guarded(false, [&] { delete &given(context); });
}

int vmaf_use_features_from_model(VmafContext* context, VmafModel* model) {
  return in_context(context, [&](Context& own) { own.use_features_of(given(model).model); });
}

int vmaf_use_features_from_model_collection(VmafContext* context, VmafModelCollection* collection) {
  return in_context(context, [&](Context& own) { own.use_features_of(given(collection).model); });
}

int vmaf_use_feature(VmafContext* context, const char* metric, VmafFeatureDictionary* options) {
  return in_context(context, [&](Context& own) {
    own.use_feature(text_of(metric), options);
    delete options;
  });
}

int vmaf_import_feature_score(VmafContext* context, const char* key, double value, unsigned frame) {
  return in_context(context, [&](Context& own) { own.import_score(text_of(key), frame, value); });
}

int vmaf_preallocate_pictures(VmafContext* context, VmafPictureConfiguration config) {
  const auto& shape = config.pic_params;
  return in_context(context, [&](Context& own) {
    own.stock(false).emplace(shape.pix_fmt, shape.bpc, shape.w, shape.h, std::nullopt);
  });
}

int vmaf_fetch_preallocated_picture(VmafContext* context, VmafPicture* picture) {
  return fetch(context, false, picture);
}

int vmaf_read_pictures(VmafContext* context, VmafPicture* reference, VmafPicture* distorted, unsigned frame) {
  return in_context(context, [&](Context& own) {
    if (reference == nullptr && distorted == nullptr) return own.flush();
    own.read(given(reference), given(distorted), frame);
    vmaf_picture_unref(reference);
    vmaf_picture_unref(distorted);
  });
}

// The least of one value is that value.

int vmaf_score_at_index(VmafContext* context, VmafModel* model, double* score, unsigned frame) {
  return vmaf_score_pooled(context, model, VMAF_POOL_METHOD_MIN, score, frame, frame);
}

int vmaf_score_at_index_model_collection(VmafContext* context, VmafModelCollection* collection,
                                         VmafModelCollectionScore* score, unsigned frame) {
  return vmaf_score_pooled_model_collection(context, collection, VMAF_POOL_METHOD_MIN, score, frame, frame);
}

int vmaf_feature_score_at_index(VmafContext* context, const char* key, double* score, unsigned frame) {
  return vmaf_feature_score_pooled(context, key, VMAF_POOL_METHOD_MIN, score, frame, frame);
}

int vmaf_score_pooled(VmafContext* context, VmafModel* model, VmafPoolingMethod method, double* score,
                      unsigned first, unsigned last) {
  return in_context(context, [&](Context& own) {
    given(score) = pooled(own.model_scores(given(model).model, 1, first, last)[0], method);
  });
}

int vmaf_score_pooled_model_collection(VmafContext* context, VmafModelCollection* collection,
                                       VmafPoolingMethod method, VmafModelCollectionScore* score,
                                       unsigned first, unsigned last) {
  return in_context(context, [&](Context& own) {
    const video::Model& model = given(collection).model;
    const auto scores = own.model_scores(model, model.keys().size(), first, last);
    const std::span bootstrap = std::span(scores).last(video::Model::kBootstrapSuffixes.size());
    const auto value = [&](size_t k) { return pooled(bootstrap[k], method); };
    given(score) = {VMAF_MODEL_COLLECTION_SCORE_BOOTSTRAP, {value(0), value(1), {{value(2), value(3)}}}};
  });
}

int vmaf_feature_score_pooled(VmafContext* context, const char* key, VmafPoolingMethod method, double* score,
                              unsigned first, unsigned last) {
  return in_context(context, [&](Context& own) {
    given(score) = pooled(own.feature_scores(text_of(key), first, last), method);
  });
}

int vmaf_write_output(VmafContext* context, const char* path, VmafOutputFormat format) {
  return in_context(context, [&](Context& own) {
    using enum video::LogFormat;
    if (format < VMAF_OUTPUT_FORMAT_XML || format > VMAF_OUTPUT_FORMAT_SUB)
      throw Error("the log's format is unknown");
    own.write_log(text_of(path), std::array{kXml, kJson, kCsv, kSub}.at(format - VMAF_OUTPUT_FORMAT_XML));
  });
}

int vmaf_cuda_state_init(VmafCudaState** state, VmafCudaConfiguration config) {
  return guarded(true, [&] {
    VmafCudaState*& made = given(state);
    made = new VmafCudaState{CudaContext(config.cu_ctx)};
  });
}

int vmaf_cuda_import_state(VmafContext* context, VmafCudaState* state) {
  return in_context(context, [&](Context& own) { own.use_cuda(given(state).cuda); });
}

int vmaf_cuda_preallocate_pictures(VmafContext* context, VmafCudaPictureConfiguration config) {
  return in_context(context, [&](Context& own) {
    if (config.pic_prealloc_method == VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_NONE) return;
    const bool is_on_device = config.pic_prealloc_method == VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_DEVICE;
    if (is_on_device && !own.cuda()) throw Error("device pictures need vmaf_cuda_import_state first");
    const auto& shape = config.pic_params;
    own.stock(true).emplace(shape.pix_fmt, shape.bpc, shape.w, shape.h,
                            is_on_device ? own.cuda() : std::nullopt);
  });
}

int vmaf_cuda_fetch_preallocated_picture(VmafContext* context, VmafPicture* picture) {
  return fetch(context, true, picture);
}
