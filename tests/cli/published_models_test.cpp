// `twinproof score` with Netflix's model files, against what libvmaf gave.
#include <fmt/format.h>

#include <regex>

#include "base/json.h"
#include "base/text.h"
#include "support/sandbox.h"

namespace twinproof::test::published_models_test {
namespace {

using base::Json;

class PublishedModels : public Sandbox {
 protected:
  void SetUp() override {
    NEEDS_TEST_DATA();
    environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
    ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 256 --height 192 --frames 2"), exits(0));
  }

  std::string log(const std::string& flags, const std::string& clips = "-r r.y4m -d d.y4m") const {
    const Ran ran = twinproof(fmt::format("score {} -o /dev/stdout {}", clips, flags));
    EXPECT_THAT(ran, exits(0)) << flags;
    return ran.out;
  }
};

TEST_F(PublishedModels, SeveralInOneRunGiveTheirOwnScoresAndShareTheirFeatures) {
  const std::string clip = test_data() / "video/clips/src01_576x324_8bit_";
  const Json all = base::parse_json(
      log("--frame_cnt 3 --precision max --json -m version=vmaf_b_v0.6.3:name=b "
          "-m version=vmaf_v0.6.1 -m version=vmaf_4k_v0.6.1:name=4k -m version=vmaf_v1.0.16_3d0h:name=tv "
          "-m version=vmaf_v1.0.16_5d0h:name=phone",
          fmt::format("-r '{0}ref.y4m' -d '{0}dis.y4m'", clip)));
  const std::vector<std::pair<const char*, double>> expected = {
      {"vmaf", 82.63980469307762},        {"4k", 88.84141274941236},      {"b", 81.31980749627887},
      {"b_bagging", 80.81386509401099},   {"b_stddev", 1.31636135350769}, {"b_ci_p95_lo", 78.88385097088832},
      {"b_ci_p95_hi", 83.26282439655694}, {"tv", 88.83820054399331},      {"phone", 89.71070921583643}};
  for (const auto& [key, value] : expected)
    EXPECT_NEAR(all["frames"][1]["metrics"].at(key), value, 1e-4) << key;
  Words computed;
  for (const Json& instance : all["feature_backends"]) computed.push_back(instance["extractor"]);
  EXPECT_THAT(computed, testing::ElementsAre("adm", "motion", "vif", "cambi", "speed_chroma", "adm", "motion",
                                             "speed_chroma", "adm"));
}

TEST_F(PublishedModels, ACollectionsKeysAndSummaryFollowThoseOfEveryModel) {
  const std::string models = "-m version=vmaf_b_v0.6.3:name=b -m version=vmaf_v0.6.1";
  EXPECT_THAT(log(models + " --csv"),
              testing::ContainsRegex(
                  "integer_motion3,b,vmaf,b_0001,.*,b_0020,b_bagging,b_stddev,b_ci_p95_lo,b_ci_p95_hi,\n"));
  const Json pooled = base::parse_json(log(models + " --json"))["pooled_metrics"];
  const auto mean = [&](const char* key) { return fmt::format("{:.6f}", pooled[key]["mean"].get<double>()); };
  EXPECT_EQ(
      twinproof("score -r r.y4m -d d.y4m " + models).error,
      fmt::format("vmaf_b_v0.6.3: {}\nvmaf_v0.6.1: {}\nvmaf_b_v0.6.3: {}, ci.p95: [{}, {}], stddev: {}\n",
                  mean("b"), mean("vmaf"), mean("b_bagging"), mean("b_ci_p95_lo"), mean("b_ci_p95_hi"),
                  mean("b_stddev")));
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m " + models + ":name=b_stddev"),
              exits(2, {"'b_stddev' too"}));
}

/// A log with each value replaced by the number of its decimals, and those values.
std::pair<std::string, std::vector<double>> layout_and_values(const std::string& log) {
  std::string text = std::regex_replace(log, std::regex(R"((version|fps)(": |=)[^,>]*)"), "$1");
  if (const size_t ours = text.find(",\n  \"backend_used\""); ours != std::string::npos)
    text = text.substr(0, ours) + "\n}\n";
  std::pair<std::string, std::vector<double>> parts;
  const std::regex value(R"(-?\d+\.(\d{6,}))");
  for (std::smatch match; std::regex_search(text, match, value); text = match.suffix()) {
    parts.first += fmt::format("{}<{}>", match.prefix().str(), match[1].length());
    parts.second.push_back(std::stod(match.str()));
  }
  parts.first += text;
  return parts;
}

/// tests/data/libvmaf-logs holds what libvmaf f85a8536 wrote, with --cpumask 255, for the clips of `SetUp`.
TEST_F(PublishedModels, EachLogIsTheOneThatLibvmafWrote) {
  for (const auto& [name, flags] : {std::pair{"default", ""}, {"aom_ctc_v7", "--aom_ctc v7.0"}}) {
    for (const char* format : {"xml", "json", "csv", "sub"}) {
      const std::string file = fmt::format("tests/data/libvmaf-logs/{}.{}", name, format);
      const auto [layout, values] = layout_and_values(base::read_file(source_folder() / file));
      const auto [our_layout, our_values] = layout_and_values(log(fmt::format("{} --{}", flags, format)));
      ASSERT_FALSE(values.empty());
      EXPECT_EQ(our_layout, layout) << file;
      EXPECT_THAT(our_values, testing::Pointwise(testing::DoubleNear(1e-4), values)) << file;
    }
  }
}

TEST_F(PublishedModels, EachPresetIsItsModelsAndFeatures) {
  // Below 384 lines float_ssim does not scale by default, and v7.0 would equal v6.0.
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 384 --height 384 --frames 1"), exits(0));
  const std::string ssim = " --feature float_ssim=enable_db=true:clip_db=true";
  const auto aom = [&](const char* scale) {
    return "-m version=vmaf_v0.6.1 -m version=vmaf_v0.6.1neg:name=vmaf_neg --feature "
           "psnr=reduced_hbd_peak=true:enable_apsnr=true:min_sse=0.5 --feature ciede" +
           ssim + scale + " --feature float_ms_ssim=enable_db=true:clip_db=true --feature psnr_hvs";
  };
  const std::vector<std::pair<std::string, std::string>> presets = {
      {"--aom_ctc v2.0", aom("")},
      {"--aom_ctc v3.0", aom("") + " --feature cambi"},
      {"--aom_ctc v6.0", aom("") + " --feature cambi"},
      {"--aom_ctc v7.0", aom(":scale=1") + " --feature cambi"},
      {"--feature float_ssim=scale=2:enable_lcs=true --aom_ctc v7.0", ssim + ":scale=1 --aom_ctc v7.0"},
      {"--nflx_ctc v1.0",
       "-m version=vmaf_4k_v0.6.1 -m version=vmaf_4k_v0.6.1neg:name=vmaf_neg --feature psnr" + ssim +
           " --feature cambi"},
  };
  for (const auto& [preset, spelt_out] : presets)
    EXPECT_EQ(log(preset + " --csv"), log(spelt_out + " --csv")) << preset;
  EXPECT_THAT(log("-n --nflx_ctc v1.0 --csv"),
              testing::HasSubstr(",cambi,integer_motion2,integer_motion3,\n"));
}

}  // namespace
}  // namespace twinproof::test::published_models_test
