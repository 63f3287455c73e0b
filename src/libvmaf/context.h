#pragma once

#include <mutex>

#include "kernels/video/engine/session.h"
#include "kernels/video/output/log.h"
#include "libvmaf/pictures.h"

namespace twinproof::libvmaf {

/// A Context is a Session as libvmaf's clients use it. Unlike a Session's, its models need not be known
/// beforehand: each predicts when it is asked, from the metrics and from values that the client has imported.
class Context {
 public:
  explicit Context(const VmafConfiguration& config);

  void use_features_of(const video::Model& model) { session_.add_features_of(model); }
  void use_feature(const std::string& metric, const VmafFeatureDictionary* options);
  void use_cuda(const CudaContext& cuda);
  void import_score(const std::string& name, int64_t frame, double value);

  void read(const VmafPicture& reference, const VmafPicture& distorted, int64_t frame);
  void flush();

  /// These return a value for each reported frame of the range, or throw NotYet. The second does so for each
  /// of `keys`, which are places among the model's.
  std::vector<double> feature_scores(const std::string& name, int64_t first, int64_t last);
  std::vector<std::vector<double>> model_scores(const video::Model& model, size_t keys, int64_t first,
                                                int64_t last);

  void write_log(const std::string& path, video::LogFormat format);

  const std::optional<CudaContext>& cuda() const { return cuda_; }
  /// These give the pictures of vmaf_fetch_preallocated_picture and of its CUDA form.
  std::optional<PictureStock>& stock(bool is_for_cuda) { return stocks_.at(is_for_cuda ? 1 : 0); }

 private:
  void start(const VmafPicture& picture);
  std::vector<double> values_of(const std::string& key, int64_t first, int64_t last);

  VmafConfiguration config_;
  std::optional<CudaContext> cuda_;
  std::array<std::optional<PictureStock>, 2> stocks_;
  std::array<PictureView, 2> views_;
  video::Session session_;
  video::Scores imported_;
  video::Scores predicted_;
  std::optional<video::Format> format_;
  int64_t frames_ = 0;
  bool is_flushed_ = false;
  std::chrono::steady_clock::time_point started_;
  std::chrono::duration<double> elapsed_{};
};

}  // namespace twinproof::libvmaf
