// Agreement with the outside world, which parity between our own backends cannot show.
#include <fmt/format.h>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using base::Json;
using Conformance = Sandbox;

/// tests/data/libvmaf.json holds what libvmaf's scalar path gave on our synthetic clips.
TEST_F(Conformance, SyntheticClipsGiveTheValuesRecordedFromLibvmaf) {
  const Json recorded = base::parse_json(base::read_file(source_folder() / "tests/data/libvmaf.json"));
  ASSERT_FALSE(recorded["cases"].empty());
  for (const Json& clip : recorded["cases"]) {
    ASSERT_THAT(twinproof("fixture r.y4m d.y4m " + clip["fixture"].get<std::string>()), exits(0));
    for (const char* backend : {"reference", "cpu"}) {
      const Ran ran = twinproof(
          fmt::format("score -r r.y4m -d d.y4m -n {} --backend {} --precision max --json -o /dev/stdout",
                      clip["features"].get<std::string>(), backend));
      ASSERT_THAT(ran, exits(0));
      const Json frames = base::parse_json(ran.out)["frames"];
      ASSERT_EQ(frames.back()["metrics"].size(), clip["last_frame"].size());
      for (const auto& [key, value] : clip["last_frame"].items()) {
        // libvmaf's cube roots and decibels come from the C library, which does not always round correctly.
        const double tolerance = key.starts_with("integer_a") ? 3e-7 : key.starts_with("psnr") ? 1e-12 : 0;
        EXPECT_NEAR(frames.back()["metrics"].at(key), value, tolerance)
            << key << " of " << clip["fixture"] << " on " << backend;
      }
    }
  }
}

class RealClips : public Sandbox, public testing::WithParamInterface<std::string> {};

TEST_P(RealClips, GiveTheResultsRecordedFromLibvmaf) {
  NEEDS_TEST_DATA();
  // The reference would take minutes on the large clips.
  const char* clips = GetParam() == "reference" ? "160x90|333x251|400x240" : ".";
  EXPECT_THAT(execute({"python3", test_data() / "tools/conformance.py", "--only", clips, "--", built(),
                       "score", "--backend", GetParam()}),
              exits(0, {" passed, 0 failed"}));
}

INSTANTIATE_TEST_SUITE_P(, RealClips, testing::Values("reference", "cpu"),
                         [](const auto& test) { return test.param; });

TEST_F(Conformance, PhoneModelAndOverloadsGiveTheSpecifiedScores) {
  NEEDS_TEST_DATA();
  environment["TWINPROOF_MODEL_PATH"] = test_data() / "video/models";
  const std::string clip = test_data() / "video/clips/src01_576x324_8bit_";
  const Ran ran = execute(
      {built(), "score", "-r", clip + "ref.y4m", "-d", clip + "dis.y4m", "--precision", "max", "--json", "-o",
       "/dev/stdout", "-m", "version=vmaf_v0.6.1:enable_transform", "-m", "version=vmaf_v0.6.1neg:name=neg",
       "-m", "version=vmaf_v0.6.1:name=overloaded:vif.vif_enhn_gain_limit=1:adm.adm_enhn_gain_limit=1"});
  ASSERT_THAT(ran, exits(0));
  const Json metrics = base::parse_json(ran.out)["frames"][1]["metrics"];
  EXPECT_NEAR(metrics["vmaf"], 96.21162483344088, 1e-9);
  EXPECT_EQ(metrics["overloaded"], metrics["neg"]);
}

}  // namespace
}  // namespace twinproof::test
