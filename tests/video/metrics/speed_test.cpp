#include <fmt/format.h>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test::speed_test {
namespace {

using base::Json;

/// Where a sample is. Side 0 is the reference.
struct At {
  int side;
  int frame;
  int plane;
  int x;
  int y;
};

int noise(At at) {
  uint32_t hash = 0;
  for (const int part : {at.side, at.frame, at.plane, at.x, at.y}) {
    hash = (hash + part + 1) * 0x9E3779B1U;
    hash ^= hash >> 15;
  }
  return static_cast<int>(hash >> 24);
}

class Speed : public Sandbox {
 protected:
  /// Writes two frames of 4:2:0 for each side. `sample` gives 8-bit levels, which are scaled to `depth`.
  void clips(int width, int height, const std::function<int(At)>& sample, int depth = 8) const {
    for (int side = 0; side < 2; ++side) {
      std::string bytes = fmt::format("YUV4MPEG2 W{} H{} F25:1 C420{}\n", width, height,
                                      depth == 8 ? "" : fmt::format("p{}", depth));
      for (int i = 0; i < 2 * 3; ++i) {
        const int plane = i % 3;
        const int halve = plane == 0 ? 0 : 1;
        if (plane == 0) bytes += "FRAME\n";
        for (int y = 0; y < (height + halve) >> halve; ++y) {
          for (int x = 0; x < (width + halve) >> halve; ++x) {
            const int value = sample({side, i / 3, plane, x, y}) << (depth - 8);
            bytes += static_cast<char>(value);
            if (depth > 8) bytes += static_cast<char>(value >> 8);
          }
        }
      }
      write(side == 0 ? "r.y4m" : "d.y4m", bytes);
    }
  }

  Ran attempt(const std::string& feature) const {
    return twinproof(
        "score -r r.y4m -d d.y4m -n -q --backend cpu --precision max --json -o log.json --feature " +
        feature);
  }

  Json scores(const std::string& feature, int frame = 1) const {
    EXPECT_THAT(attempt(feature), exits(0));
    return base::parse_json(read("log.json")).at("frames").at(frame).at("metrics");
  }

  double score(const std::string& feature, const std::string& key) const { return scores(feature).at(key); }
};

TEST_F(Speed, RefusesSmallPicturesAndUnlistedOptions) {
  clips(159, 160, noise);
  EXPECT_THAT(attempt("speed_chroma"), exits(2, {"at least 160x160", "159x160"}));
  EXPECT_THAT(attempt("speed_chroma=speed_prescale=2"), exits(0));
  EXPECT_THAT(attempt("speed_temporal=speed_prescale=0.5"), exits(0));
  EXPECT_THAT(attempt("speed_temporal=speed_prescale=0.25"), exits(2, {"at least 318x318"}));
  EXPECT_THAT(attempt("speed_temporal=speed_kernelscale=1.002"), exits(2, {"within 0.001", "3.71134"}));
  EXPECT_THAT(attempt("speed_temporal=speed_prescale=2:speed_prescale_method=area"), exits(2, {"lanczos4"}));
}

TEST_F(Speed, TwentyFiveWindowsOrFewerScoreZero) {
  clips(400, 80, noise);  // 21 windows
  EXPECT_EQ(score("speed_temporal", "speed_temporal"), 0);
  clips(480, 80, noise);  // 26
  EXPECT_GT(score("speed_temporal", "speed_temporal"), 0);
  EXPECT_EQ(scores("speed_temporal", 0).at("speed_temporal"), 0);
}

TEST_F(Speed, IdenticalPlanesKeepTheResidueThatModelsRelyOn) {
  clips(640, 480, [](At at) { return noise({0, at.frame, at.plane, at.x, at.y}); });
  EXPECT_EQ(score("speed_chroma", "speed_chroma_uv"), 0);
  for (const int mode : {4, 5, 6}) {
    const double residue = score(fmt::format("speed_chroma=speed_weight_var_mode={}", mode),
                                 fmt::format("speed_chroma_uv_wvm_{}", mode));
    EXPECT_GT(residue, 0) << mode;
    EXPECT_LT(residue, 2e-5) << mode;
  }
}

TEST_F(Speed, BlocksBelowTheFloorScoreZero) {
  clips(480, 320, [](At at) { return noise(at) / 32; });
  EXPECT_GT(score("speed_chroma=speed_sigma_nn=2", "speed_chroma_uv_snn_2"), 0);
  EXPECT_EQ(score("speed_chroma=speed_sigma_nn=2:speed_nn_floor=1", "speed_chroma_uv_nnf_1_snn_2"), 0);
}

TEST_F(Speed, ASingularPairIsLeftOutOfTheMean) {
  clips(480, 320, [](At at) { return at.side == 1 && at.plane == 2 ? 255 : noise(at); });
  const Json found = scores("speed_chroma");
  EXPECT_GT(found.at("speed_chroma_u"), 0);
  EXPECT_EQ(found.at("speed_chroma_v"), 0);
  EXPECT_EQ(found.at("speed_chroma_uv"), found.at("speed_chroma_u"));
}

TEST_F(Speed, OnlyChromaIsCappedAndAfterItsMean) {
  clips(480, 320, [](At at) { return noise({at.plane == 2 ? 0 : at.side, at.frame, at.plane, at.x, at.y}); });
  ASSERT_GT(score("speed_chroma", "speed_chroma_u"), 2);
  const Json capped = scores("speed_chroma=speed_max_val=1");
  EXPECT_EQ(capped.at("speed_chroma_u_mxv_1"), 1);
  EXPECT_EQ(capped.at("speed_chroma_v_mxv_1"), 0);
  EXPECT_EQ(capped.at("speed_chroma_uv_mxv_1"), 1);
  EXPECT_GT(score("speed_temporal=speed_max_val=1", "speed_temporal_mxv_1"), 1);
}

TEST_F(Speed, DepthAndAnOddLastColumnOrRowChangeNothing) {
  // The widest filter reaches beyond the plane's far edges.
  const std::string feature = "speed_chroma=speed_kernelscale=3.71134";
  clips(480, 320, noise);
  const Json even = scores(feature);
  ASSERT_GT(even.at("speed_chroma_uv_ks_3.71134"), 0);
  clips(481, 321, noise, 12);
  EXPECT_EQ(scores(feature), even);
}

TEST_F(Speed, PrescalingByTwoIsDoublingThePixels) {
  clips(120, 80, noise);
  const double prescaled = score("speed_temporal=speed_prescale=2", "speed_temporal_ps_2");
  ASSERT_GT(prescaled, 0);
  clips(240, 160, [](At at) { return noise({at.side, at.frame, at.plane, at.x / 2, at.y / 2}); });
  EXPECT_EQ(score("speed_temporal", "speed_temporal"), prescaled);
}

TEST_F(Speed, APrescaleNearOneRepeatsTheLastColumn) {
  const std::string feature = "speed_temporal=speed_kernelscale=3.71134";
  clips(639, 80, noise);
  const double prescaled = score(feature + ":speed_prescale=1.0009", "speed_temporal_ks_3.71134_ps_1.0009");
  ASSERT_GT(prescaled, 0);
  clips(640, 80, [](At at) { return noise({at.side, at.frame, at.plane, std::min(at.x, 638), at.y}); });
  EXPECT_EQ(score(feature, "speed_temporal_ks_3.71134"), prescaled);
}

}  // namespace
}  // namespace twinproof::test::speed_test
