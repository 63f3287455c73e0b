#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "host/json.h"
#include "twinproof/error.h"
#include "video/model_file.h"

namespace twinproof::video {
namespace {

using host::Json;

/// Predicts (2·exp(−((x/10 − 1)² + y²)/2) + 1)·50.
Json small_model() {
  return {{"model_type", "LIBSVMNUSVR"},
          {"feature_names", Json::array({"psnr_y", "psnr_cb"})},
          {"norm_type", "linear_rescale"},
          {"slopes", {0.02, 0.1, 1}},
          {"intercepts", {0, 0, 0}},
          {"model", "svm_type nu_svr\nkernel_type rbf\ngamma 0.5\ntotal_sv 1\nrho -1\nSV\n2 1:1 \n"}};
}

ModelFile parse_with(const Json& changes) {
  Json model = small_model();
  model.merge_patch(changes);
  return ModelFile::parse(Json{{"model_dict", model}}.dump());
}

TEST(ModelFile, PredictsAndTakesAMissingIndexAsZero) {
  EXPECT_DOUBLE_EQ(parse_with(Json::object()).predict({20, 1}), (2 * std::exp(-1.0) + 1) * 50);
}

TEST(ModelFile, TransformsThenClips) {
  const auto score = [](const char* changes) { return parse_with(Json::parse(changes)).predict({10, 0}); };
  EXPECT_EQ(score(R"({"score_clip": [0, 100]})"), 100);
  EXPECT_EQ(score(R"({"score_transform": {"p0": 1, "p1": 2}})"), 150);
  EXPECT_EQ(score(R"({"score_transform": {"enabled": true, "p0": 1, "p1": 2}})"), 301);
  EXPECT_EQ(score(R"({"score_transform": {"enabled": true, "p1": 2, "out_lte_in": "true"}})"), 150);
  EXPECT_EQ(score(R"({"score_transform": {"enabled": true, "knots": [[0, 0], [50, 10], [100, 110]]}})"), 210);
}

TEST(ModelFile, RefusesAnUnsoundModelAndNamesTheMember) {
  const std::vector<std::pair<const char*, const char*>> faults = {
      {R"({"slopes": null})", "slopes is missing"},
      {R"({"slopes": [1, 0, 1]})", "slopes has a zero"},
      {R"({"intercepts": [0]})", "intercepts has 1 elements and needs 3"},
      {R"({"feature_names": "psnr_y"})", "feature_names has the wrong type"},
      {R"({"score_transform": {"knots": [[1, 1], [0, 2]]}})", "knots"},
      {R"({"model": "svm_type c_svc\nkernel_type rbf\ngamma 1\ntotal_sv 0\nrho 0\nSV"})", "svm_type"},
      {R"({"model": "svm_type nu_svr\nkernel_type rbf\ngamma 1\ntotal_sv 2\nrho 0\nSV\n1 1:1"})",
       "total_sv is 2"},
      {R"({"model": "svm_type nu_svr\nSV\n1 3:1"})", "line 3"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { parse_with(Json::parse(fault.first)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(fault.second)));
  }
}

}  // namespace
}  // namespace twinproof::video
