#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/json.h"
#include "kernels/video/models/model_file.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

using base::Json;

/// Predicts (2·exp(−((x/10 − 1)² + y²)/2) + 1)·50.
Json small_model() {
  return {{"model_type", "LIBSVMNUSVR"},
          {"feature_names", Json::array({"psnr_y", "psnr_cb"})},
          {"norm_type", "linear_rescale"},
          {"slopes", {0.02, 0.1, 1}},
          {"intercepts", {0, 0, 0}},
          {"model", "svm_type nu_svr\nkernel_type rbf\ngamma 0.5\ntotal_sv 1\nrho -1\nSV\n2 1:1 \n"}};
}

Json file_with(const Json& changes) {
  Json model = small_model();
  model.merge_patch(changes);
  return {{"model_dict", model}};
}

ModelFile parse_with(const Json& changes) { return ModelFile::parse(file_with(changes).dump()).at(0); }

TEST(ModelFile, PredictsAndTakesAMissingIndexAsZero) {
  EXPECT_DOUBLE_EQ(parse_with(Json::object()).raw_score({20, 1}), (2 * std::exp(-1.0) + 1) * 50);
}

TEST(ModelFile, TransformsThenClips) {
  const auto score = [](const char* changes) {
    const ModelFile model = parse_with(Json::parse(changes));
    return model.final_score(model.raw_score({10, 0}));
  };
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
      {R"({"score_transform": {"knots": [[0, 0], [1, 1, 1]]}})", "knots"},
      {R"({"score_transform": {"enabled": 1}})", "enabled has the wrong type"},
      {R"({"score_transform": []})", "score_transform has the wrong type"},
      {R"({"score_clip": [0, 50, 100]})", "score_clip"},
      {R"({"score_clip": [100, 0]})", "score_clip"},
      {R"({"chroma_correction_parameter": 120})", "exactly one speed_chroma feature"},
      {R"({"chroma_correction_parameter": 0})", "chroma_correction_parameter is 0"},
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

TEST(ModelFile, ReplacesOnlyAChromaValueThatRescalesToZero) {
  Json changes = {{"feature_names", Json::array({"adm3", "speed_chroma"})}, {"intercepts", {0, 0, 0.25}}};
  const ModelFile plain = parse_with(changes);
  changes["chroma_correction_parameter"] = 4;
  const ModelFile corrected = parse_with(changes);
  EXPECT_EQ(corrected.raw_score({0.5, 0}), plain.raw_score({0.5, 2}));
  EXPECT_EQ(corrected.raw_score({0.5, 1e-17}), plain.raw_score({0.5, 2}));
  EXPECT_EQ(corrected.raw_score({0.5, 1e-16}), plain.raw_score({0.5, 1e-16}));
}

TEST(ModelFile, ACollectionHasEveryNumberFromZero) {
  const Json sound = file_with(Json::object());
  EXPECT_EQ(ModelFile::parse(Json{{"0", sound}, {"1", sound}, {"2", sound}, {"note", 1}}.dump()).size(), 3U);
  const std::vector<std::pair<Json, const char*>> faults = {
      {{{"0", sound}}, R"(no member "1")"},
      {{{"0", sound}, {"1", sound}, {"3", sound}}, R"(no member "2")"},
      {{{"0", sound}, {"1", file_with({{"slopes", nullptr}})}}, R"(member "1": the member slopes)"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { ModelFile::parse(fault.first.dump()); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(fault.second)));
  }
}

TEST(Bootstrap, TakesItsStatisticsOnTheRawScaleAndThenTransformsThem) {
  const ModelFile doubling =
      parse_with(Json::parse(R"({"score_transform": {"enabled": true, "p1": 2}, "score_clip": [0, 100]})"));
  const Bootstrap inside = Bootstrap::of(std::array{30.0, 10.0}, doubling);
  EXPECT_EQ(inside.bagging, 40);
  EXPECT_NEAR(inside.stddev, 20, 1e-9);
  EXPECT_DOUBLE_EQ(inside.low, 21);
  EXPECT_DOUBLE_EQ(inside.high, 59);
  EXPECT_EQ(Bootstrap::of(std::array{70.0, 80.0}, doubling).stddev, 0);
  EXPECT_EQ(Bootstrap::of(std::array{7.0}, doubling).high, 14);
  EXPECT_TRUE(std::isnan(Bootstrap::of(std::array{1.0, std::nan(""), 2.0}, doubling).low));
}

}  // namespace
}  // namespace twinproof::video
