#include <fmt/format.h>

#include <cstdlib>

#include "base/json.h"
#include "kernels/video/metrics/cambi/tables.h"
#include "kernels/video/metrics/cambi/visibility.h"
#include "support/sandbox.h"

namespace twinproof::test::cambi_test {
namespace {

using namespace video::cambi;
using base::Json;

TEST(CambiTables, LimitsAreThoseOfTheSpecification) {
  const auto upper_limits = [](Transfer transfer) {
    std::vector<int> limits;
    const auto steps = visible_steps(8, transfer, 0.019, 0);
    for (int d = 1; d <= 8; ++d) limits.push_back(steps.of_size[d].brightest);
    return limits;
  };
  EXPECT_THAT(upper_limits(Transfer::kBt1886),
              testing::ElementsAre(178, 305, 432, 559, 686, 813, 1023, 1023));
  EXPECT_THAT(upper_limits(Transfer::kPq),
              testing::ElementsAre(233, 1023, 1023, 1023, 1023, 1023, 1023, 1023));

  // A single step takes part from one code under the lower limit.
  const auto lower_limits = [](Transfer transfer) {
    std::vector<int> limits;
    for (const double least : {0.01, 0.06, 1.0, 5.0})
      limits.push_back(visible_steps(1, transfer, 0.019, least).darkest + 1);
    return limits;
  };
  EXPECT_THAT(lower_limits(Transfer::kBt1886), testing::ElementsAre(65, 78, 135, 214));
  EXPECT_THAT(lower_limits(Transfer::kPq), testing::ElementsAre(83, 108, 196, 282));
}

TEST(CambiTables, ReciprocalsHaveNineDigitsAsFarAsLibvmafsGo) {
  Settings settings;
  settings.sides[0].radius = kWidestWindow / 2;
  const std::vector<float> table = reciprocals(settings);
  for (int k = 1; k <= kWidestWindow * kWidestWindow; ++k) {
    const double exact = 1.0 / k;
    const double printed = k <= 65 * 65 ? std::strtod(fmt::format("{:.9g}", exact).c_str(), nullptr) : exact;
    ASSERT_EQ(table.at(k), static_cast<float>(printed)) << k;
  }
}

TEST(CambiTables, DriftNeverPicksPastTheLastSample) {
  EXPECT_EQ(picks(1920, 5993).back(), 1919);
  EXPECT_EQ(picks(7680, 5993).back(), 7679);
}

class Cambi : public Sandbox {
 protected:
  /// One 10-bit frame whose left half has the code 100 and whose right half has `right`.
  void two_bands(const std::string& name, int width, int height, char right = 101) const {
    std::string bytes = fmt::format("YUV4MPEG2 W{} H{} C444p10\nFRAME\n", width, height);
    for (int i = 0; i < 3 * width * height; ++i) bytes += {i % width < width / 2 ? char{100} : right, 0};
    write(name, bytes);
  }

  Ran score(const std::string& options, const std::string& backend = "cpu") const {
    return twinproof(fmt::format(
        "score -r {} -d d.y4m -n --feature cambi={} --backend {} --precision max --json -o log.json",
        exists("r.y4m") ? "r.y4m" : "d.y4m", options, backend));
  }

  /// The first frame's, on which the reference and the SIMD twin must agree.
  Json scores(const std::string& options) const {
    const auto of = [&](const std::string& backend) {
      EXPECT_THAT(score(options, backend), exits(0));
      return Json(base::parse_json(read("log.json"))["frames"][0]["metrics"]);
    };
    Json result = of("reference");
    EXPECT_EQ(of("cpu"), result);
    return result;
  }
};

/// The score of `two_bands` with every pixel pooled, where no window reaches the left or the right end: a
/// centre with j of its n columns in the other band, and r rows, has the contrast r·j·(n − j)/n.
double two_band_score(int width, int height, int window) {
  const int radius = window / 2;
  double score = 0;
  for (int scale = 0; scale < kScales; ++scale, width /= 2, height = (height + 1) / 2) {
    double sum = 0;
    for (int y = 0; y < height; ++y) {
      const int rows = std::min(y + radius, height - 1) - std::max(y - radius, 0) + 1;
      for (int j = 1; j <= radius; ++j) sum += 2.0 * rows * j * (window - j) / window;
    }
    score += (16 >> scale) * sum / (width * height);
  }
  return score / (window * window);
}

/// A contrast has three roundings to float, each of at most 2^-24.
constexpr double kRounding = 3 * 0x1p-24;

TEST_F(Cambi, WindowsAreClippedToLowPictures) {
  two_bands("d.y4m", 1920, 64);
  EXPECT_NEAR(scores("topk=1")["cambi_topk_1"].get<double>() / two_band_score(1920, 64, 21), 1, kRounding);
}

TEST_F(Cambi, WindowsMayBeWiderThan65) {
  two_bands("d.y4m", 12000, 16);
  EXPECT_NEAR(
      scores("topk=1:window_size=127")["cambi_topk_1_ws_127"].get<double>() / two_band_score(12000, 16, 255),
      1, kRounding);
}

TEST_F(Cambi, StepsThatNobodySeesScoreZero) {
  two_bands("d.y4m", 320, 40);
  EXPECT_GT(scores("")["cambi"], 0);
  EXPECT_EQ(scores("cambi_vis_lum_threshold=200")["cambi_vlt_200"], 0);
  two_bands("d.y4m", 320, 40, 105);
  EXPECT_EQ(scores("")["cambi"], 0);
  EXPECT_GT(scores("max_log_contrast=3")["cambi_mlc_3"], 0);
}

TEST_F(Cambi, TheSourceHasItsOwnSizeAndKeysWithoutASuffix) {
  two_bands("d.y4m", 320, 200, 104);
  two_bands("r.y4m", 320, 200);
  const double alone = scores("topk=1")["cambi_topk_1"];
  const Json both = scores("topk=1:full_ref=true:src_width=640:src_height=400");
  EXPECT_EQ(both["cambi_srch_400_srcw_640_topk_1"], alone);
  EXPECT_NEAR(both["cambi_source"].get<double>() / two_band_score(640, 400, 11), 1, kRounding);
  EXPECT_EQ(both["cambi_full_reference"], alone - both["cambi_source"].get<double>());
}

TEST_F(Cambi, HeatMapsAreNamedByTheirRealSize) {
  two_bands("d.y4m", 1920, 1080);
  scores("cambi_high_res_speedup=1080:heatmaps_path=maps/first");
  EXPECT_EQ(read("maps/first/cambi_heatmap_scale_4_60x34_16b.gray").size(), 2U * 60 * 34);
  const std::string map = read("maps/first/cambi_heatmap_scale_0_960x540_16b.gray");
  ASSERT_EQ(map.size(), 2U * 960 * 540);
  const auto level = [&](int x, int y) {
    const int at = 2 * (960 * y + x);
    return static_cast<uint8_t>(map[at]) + 256 * static_cast<uint8_t>(map[at + 1]);
  };
  // The window is 17 wide, so white is 4·17²/4, and next to the edge the contrast is 9·8.
  EXPECT_EQ(level(479, 270), 9 * 8 * 65535 / 289);
  EXPECT_EQ(level(471, 270), 0);
}

TEST_F(Cambi, RefusesSizesThatItCannotTake) {
  two_bands("d.y4m", 215, 215);
  EXPECT_THAT(score(""), exits(2, {"at least 216", "215x215"}));
  two_bands("d.y4m", 400, 240);
  EXPECT_THAT(score("enc_width=200:enc_height=150"), exits(2, {"at least 216", "200x150"}));
  EXPECT_THAT(score("src_width=500:src_height=200"), exits(2, {"500x200", "400x240"}));
  two_bands("d.y4m", 12100, 2);
  EXPECT_THAT(score("window_size=127"), exits(2, {"257", "255", "window_size"}));
  two_bands("d.y4m", 216, 1);
  EXPECT_THAT(score(""), exits(0));
}

}  // namespace
}  // namespace twinproof::test::cambi_test
