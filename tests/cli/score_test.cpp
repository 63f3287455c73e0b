#include <fmt/format.h>

#include "base/json.h"
#include "cli/video/score_progress.h"
#include "kernels/video/engine/engine.h"
#include "support/sandbox.h"
#include "twinproof/version.h"

namespace twinproof::test {
namespace {

using base::Json;
using testing::HasSubstr;

constexpr const char* kMetrics =
    " -n --feature adm --feature motion --feature psnr=enable_apsnr=true --feature vif ";
constexpr size_t kFrameBytes = 51 * 35 + 2 * 26 * 18;

/// r.y4m and d.y4m are 6 frames of 51x35 4:2:0, and r.yuv and d.yuv the same without headers.
class Score : public Sandbox {
 protected:
  void SetUp() override {
    ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 51 --height 35 --frames 6"), exits(0));
    for (const std::string side : {"r", "d"})
      write(side + ".yuv", fmt::to_string(fmt::join(frames_of(side + ".y4m"), "")));
  }

  Words frames_of(const std::string& name) const {
    const std::string bytes = read(name);
    Words frames;
    for (size_t at = bytes.find('\n') + 7; at < bytes.size(); at += kFrameBytes + 6)
      frames.push_back(bytes.substr(at, kFrameBytes));
    return frames;
  }

  /// The log of a shell line that ends in `twinproof score …`, without what may differ between runs.
  Json log_of(const std::string& line) const {
    const Ran ran = shell(line + kMetrics + "--sums --precision max --json -o /dev/stdout");
    EXPECT_THAT(ran, exits(0));
    Json log = base::parse_json(ran.out);
    for (const char* key : {"fps", "backend_used", "feature_backends"}) log.erase(key);
    return log;
  }

  Json score(const std::string& flags = "") const {
    return log_of("twinproof score -r r.y4m -d d.y4m " + flags);
  }

  /// Exit 2 with each of `texts`, and an earlier report is left as it was.
  void expect_refusal(const std::string& flags, const Words& texts) const {
    write("log.json", "earlier");
    EXPECT_THAT(shell("twinproof score -o log.json --json " + flags), exits(2, texts)) << flags;
    EXPECT_EQ(read("log.json"), "earlier");
  }
};

TEST_F(Score, MotionsLateKeysStandLastAsInLibvmafThoughTheyAreWrittenEarly) {
  const std::string line =
      "score -r r.y4m -d d.y4m -n --feature motion --feature float_motion --feature float_psnr "
      "--csv -o /dev/stdout --frame_cnt ";
  const std::string first = "Frame,VMAF_integer_feature_motion_sad_score,motion2,motion,float_psnr,";
  EXPECT_THAT(twinproof(line + "6").out,
              testing::StartsWith(first + "motion3,integer_motion2,integer_motion3,\n"));
  EXPECT_THAT(twinproof(line + "1").out,
              testing::StartsWith(first + "integer_motion2,integer_motion3,motion3,\n"));
}

TEST_F(Score, BackendThreadsAndCpumaskChangeNoBit) {
  const Json expected = score("--backend reference --threads 1");
  for (const char* flags : {"--threads 1", "--threads 7", "--cpumask 16", "--cpumask 8", "--cpumask 63",
                            "-c -1", "--gpumask 1"}) {
    EXPECT_EQ(score(flags), expected) << flags;
  }
}

TEST_F(Score, RawPipesAndMixedInputsGiveTheSameLog) {
  const Json expected = score();
  const std::string raw = " -w 51 -h 0x23 -p 420 -b 8";
  EXPECT_EQ(log_of("twinproof score -r r.yuv -d d.yuv" + raw), expected);
  EXPECT_EQ(log_of("twinproof score --ref r.y4m --dist=d.yuv" + raw), expected);
  EXPECT_EQ(log_of("twinproof score --r r.yuv --d d.yuv --w 51 --h 35 --p 420 --b 8 --n"), expected);
  EXPECT_EQ(log_of("twinproof score -r <(cat r.y4m) -d <(cat d.yuv)" + raw), expected);
  EXPECT_EQ(log_of("ln -s " + built() + " vmaf; ./vmaf -r r.y4m -d d.y4m"), expected);
  EXPECT_EQ(log_of("cat d.y4m | twinproof score -r r.y4m -d -"), expected);
  EXPECT_EQ(
      log_of("mkfifo a b; (exec 4>b 3>a; cat d.y4m >&4 & cat r.y4m >&3; wait) & twinproof score -r a -d b"),
      expected);
}

TEST_F(Score, HeaderAndFrameTagsAreSkipped) {
  const std::string header = "YUV4MPEG2 C420paldv H35 W51 X" + std::string(270, 'x') + "\n";
  write("tagged.y4m",
        header + "FRAME Ip XPTS=0\n" + fmt::to_string(fmt::join(frames_of("d.y4m"), "FRAME Ip\n")));
  EXPECT_EQ(log_of("twinproof score -r r.y4m -d tagged.y4m"), score());
}

TEST_F(Score, GreyIsScoredWithNeutralChroma) {
  write("grey.y4m", "YUV4MPEG2 W51 H35 Cmono\nFRAME\n" + frames_of("d.y4m")[0].substr(0, 51 * 35));
  write("neutral.y4m", "YUV4MPEG2 W51 H35\nFRAME\n" + frames_of("d.y4m")[0].substr(0, 51 * 35) +
                           std::string(2 * 26 * 18, '\x80'));
  EXPECT_EQ(log_of("twinproof score -r r.y4m -d grey.y4m --shortest")["frames"],
            log_of("twinproof score -r r.y4m -d neutral.y4m --shortest")["frames"]);
}

TEST_F(Score, FrameSelection) {
  const Json all = score();
  const Json subsampled = score("--subsample 4");
  ASSERT_EQ(subsampled["frames"].size(), 2U);
  EXPECT_EQ(subsampled["frames"][1], all["frames"][4]);
  EXPECT_EQ(subsampled["aggregate_metrics"], all["aggregate_metrics"]);

  const Json skipped = score("--frame_skip_ref 2 --frame_skip_dist 2 --frame_cnt 3");
  ASSERT_EQ(skipped["frames"].size(), 3U);
  EXPECT_EQ(skipped["frames"][1]["sums"], all["frames"][3]["sums"]);
  EXPECT_EQ(skipped["frames"][0]["metrics"]["integer_motion2"], 0);

  const Json looped = score("--loop --frame_cnt 15");
  ASSERT_EQ(looped["frames"].size(), 15U);
  EXPECT_EQ(looped["frames"][14]["sums"], all["frames"][2]["sums"]);
}

TEST_F(Score, AShorterInputIsScoredToItsEndIfAsked) {
  write("short.y4m", read("d.y4m").substr(0, read("d.y4m").size() - 2 * (kFrameBytes + 6)));
  EXPECT_THAT(twinproof("score -r r.y4m -d short.y4m -n --feature psnr --shortest"),
              exits(0, {R"("short.y4m" ended before "r.y4m".)", "4 frames"}));
}

TEST_F(Score, APipesExtraFrameOverwritesNoFrameInFlight) {
  write("one.y4m", read("d.y4m").substr(0, read("d.y4m").size() - 5 * (kFrameBytes + 6)));
  const Json expected = score("--frame_cnt 1");
  for (int run = 0; run < 10; ++run)
    EXPECT_EQ(log_of("twinproof score -r <(cat r.y4m) -d one.y4m --threads 8 --shortest")["frames"],
              expected["frames"]);
  EXPECT_EQ((video::EngineLimits{8, 1}).slots(16), 2);
}

TEST_F(Score, DamagedInputIsRefusedWithItsPlace) {
  write("cut.y4m", read("d.y4m").substr(0, read("d.y4m").size() - 100));
  write("cut.yuv", read("d.yuv").substr(0, read("d.yuv").size() - 100));
  write("joined.y4m", read("d.y4m") + read("d.y4m"));
  write("empty", "");
  write("header.y4m", "YUV4MPEG2 W51 H35\n");
  write("huge.y4m", "YUV4MPEG2 W100000 H100000\nFRAME\n" + std::string(1000, 'x'));
  write("wide.y4m", "YUV4MPEG2 W2147483647 H35\nFRAME\nx");
  write("411.y4m", "YUV4MPEG2 W51 H35 C411\n");
  write("clip.mp4", std::string("\0\0\0\x20", 4) + "ftypisom");
  const std::string flags = std::string(kMetrics) + "-r r.y4m -d ";
  expect_refusal(flags + "cut.y4m", {"cut.y4m: frame 5", "2621 of 2721 bytes", "--frame_cnt 5"});
  expect_refusal(flags + "<(cat cut.y4m)", {"frame 5", "2621 of 2721 bytes"});
  expect_refusal(flags + "cut.yuv -w 51 -h 35 -p 420 -b 8",
                 {"no multiple of the frame size", "--frame_cnt 5"});
  expect_refusal(flags + "joined.y4m", {"second stream header", "frame 6"});
  expect_refusal(flags + "empty", {"empty"});
  expect_refusal(flags + "header.y4m", {"no frames to score"});
  expect_refusal(flags + "huge.y4m", {"larger than the file"});
  expect_refusal(flags + "wide.y4m", {"'W2147483647'", "1 to 131072"});
  expect_refusal(flags + "411.y4m", {"'C411'"});
  expect_refusal(flags + "d.yuv", {"not a Y4M file", "-w"});
  expect_refusal(flags + "clip.mp4", {"MP4", "ffmpeg -i"});
  expect_refusal(flags + "nowhere.y4m", {"could not open file: nowhere.y4m"});
  expect_refusal(flags + "d.y4m --frame_skip_ref 100", {"no frames to score"});
  EXPECT_EQ(log_of("twinproof score -r r.y4m -d cut.y4m --frame_cnt 5"), score("--frame_cnt 5"));
}

TEST_F(Score, MismatchedAndMisdeclaredInputIsRefused) {
  const std::string flags = std::string(kMetrics) + "-r r.y4m -d other.y4m";
  const auto other = [&](const std::string& format) {
    return twinproof("fixture other.y4m unused.y4m --width 51 --height 35 --frames 2 " + format);
  };
  ASSERT_THAT(other("--width 52"), exits(0));
  expect_refusal(flags, {"dimensions do not match: 51x35, 52x35"});
  ASSERT_THAT(other("--chroma 444"), exits(0));
  fs::create_symlink(built(), path("vmaf"));  // Under our own name, these two are converted.
  EXPECT_THAT(shell("./vmaf " + flags), exits(2, {"pixel formats do not match: 420, 444"}));
  ASSERT_THAT(other("--depth 10"), exits(0));
  EXPECT_THAT(shell("./vmaf " + flags), exits(2, {"bitdepths do not match: 8, 10"}));
  write("deep.yuv", read("other.y4m").substr(read("other.y4m").size() - 2 * kFrameBytes));
  expect_refusal(std::string(kMetrics) + "-r deep.yuv -d deep.yuv -w 51 -h 35 -p 420 -b 8", {"16-bit words"});
  expect_refusal(std::string(kMetrics) + "-r r.yuv -d d.yuv -w 51 -h 35 -p 420 -b 10",
                 {"r.yuv: frame 0, plane Y", "limit of 1023"});
  ASSERT_THAT(other("--width 16"), exits(0));
  expect_refusal("-n --feature adm -r other.y4m -d other.y4m", {"adm", "at least 17x17"});
}

TEST_F(Score, WrongUsageIsRefusedWithTheRightForm) {
  const std::string flags = "-r r.y4m -d d.y4m ";
  expect_refusal(flags + "-n --feature pnsr",
                 {"problem loading feature extractor: pnsr", "did you mean 'psnr'"});
  expect_refusal(flags + "-n --feature psnr=enable_msee=true", {"did you mean 'enable_mse'"});
  expect_refusal(flags + "-n --feature psnr=enable_mse=1", {"true or false"});
  expect_refusal(flags + "-n --feature vif=vif_enhn_gain_limit=0.5", {"from 1 to 100"});
  expect_refusal(flags + "-n --feature vif=vif_enhn_gain_limit=nan", {"from 1 to 100"});
  expect_refusal(flags + "-n --feature adm=adm_csf_mode=1", {"too large for fixed point"});
  expect_refusal(flags + "-n --feature adm=adm_csf_mode=2:adm_norm_view_dist=4", {"has no weights"});
  expect_refusal(flags + "-n --feature adm=adm_norm_view_dist=1", {"at least 3240"});
  expect_refusal(flags + "-n --feature psnr --feature psnr=min_sse=1", {"requested twice"});
  expect_refusal(flags + "-n --subsampel 2", {"did you mean '--subsample'"});
  expect_refusal(flags + "-n --threads auto", {"--threads needs an integer"});
  expect_refusal(flags + "-n stray", {"'stray'"});
  expect_refusal(flags + "-n -w 51", {"all of --width"});
  expect_refusal(flags + "-m name=x", {"version= or path="});
  expect_refusal(flags, {"problem loading model: vmaf_v0.6.1", "twinproof models fetch vmaf_v0.6.1",
                         "TWINPROOF_MODEL_PATH"});
  expect_refusal(flags + "-m version=vmaf_v0.61", {"did you mean 'vmaf_v0.6.1'"});
  expect_refusal(flags + "--aom_ctc proposed", {"--aom_ctc takes v1.0, ", "v7.0, not 'proposed'"});
  expect_refusal(flags + "--nflx_ctc v2.0", {"--nflx_ctc takes v1.0, not"});
  expect_refusal(flags + "-n --scale lanczos", {"--scale=lanczos"});
  expect_refusal(flags + "-n --scale=", {"--scale needs a value"});
  expect_refusal(flags + "-n --plot p.html", {"nothing to show"});
  expect_refusal(flags + "--plot ./log.json", {"both name"});
  expect_refusal(flags + "--plot d.y4m", {"also an input"});
  expect_refusal(flags + "--plot no/p.html", {"could not open file: no/p.html"});
  expect_refusal(flags + "-m path=log.json", {"also an input"});
  environment["TWINPROOF_MODEL_PATH"] = ".";
  expect_refusal(flags + "-m version=log", {"also an input"});
}

TEST_F(Score, OnlyTheClipsCanMakeAMetricUnsupported) {
  const std::string line = "score -r r.y4m -d d.y4m -n --skip-unsupported --feature ";
  for (const char* feature : {"cambi", "float_ms_ssim", "float_ssim=scale=4", "speed_temporal"})
    EXPECT_THAT(twinproof(line + feature), exits(77, {"at least"})) << feature;
  for (const char* feature : {"adm=adm_csf_mode=1", "float_vif=vif_kernelscale=0.9"})
    EXPECT_THAT(twinproof(line + feature), exits(2)) << feature;
}

TEST_F(Score, ANamedBackendNeverFallsBack) {
  expect_refusal("-r r.y4m -d d.y4m -n --feature vif --backend cuda", {"the cuda backend is not available"});
  expect_refusal("-r r.y4m -d d.y4m -n --feature vif_cuda", {"the cuda backend is not available"});
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m -n --feature vif --json -o /dev/stdout"),
              exits(0, {R"("backend_used": "cpu")"}));
}

TEST_F(Score, AReportThatCannotBeWrittenIsAnError) {
  const std::string line = "score -r r.y4m -d d.y4m -n --feature psnr -o ";
  EXPECT_THAT(twinproof(line + "no/log.xml"), exits(2, {"No such file"}));
  EXPECT_THAT(twinproof(line + "/dev/full"), exits(2, {"No space left"}));
  const std::string clip = read("d.y4m");
  EXPECT_THAT(twinproof(line + "./d.y4m"), exits(2, {"also an input"}));
  EXPECT_EQ(read("d.y4m"), clip);
}

TEST_F(Score, AFixturesCopyMayNotReplaceItsClipThroughALink) {
  EXPECT_THAT(shell("ln -s r.y4m link.y4m; twinproof fixture r.y4m link.y4m --frames 1"),
              exits(2, {"two different files"}));
}

TEST_F(Score, OptionsThatOnlyAddKeysAreMergedAndOthersNameTheirKeys) {
  const Json metrics =
      score("--feature psnr=enable_mse=true --feature vif=vif_enhn_gain_limit=1.23456789:enable_chroma=true")
          ["frames"][0]["metrics"];
  for (const char* key : {"mse_y", "integer_vif_scale0", "integer_vif_scale3_cr_enable_chroma_egl_1.23457"})
    EXPECT_TRUE(metrics.contains(key)) << key;
}

TEST_F(Score, EachLogFormatHasTheLayoutOfVmaf) {
  const auto log = [&](const std::string& format) {
    return twinproof(
               "score -r r.y4m -d r.y4m -n --feature psnr=enable_chroma=false --frame_cnt 2 -o /dev/stdout " +
               format)
        .out;
  };
  EXPECT_EQ(log("--csv"), "Frame,psnr_y,\n0,60.000000,\n1,60.000000,\n");
  EXPECT_EQ(log("--sub --precision 3"), "{0}{1}frame: 0|psnr_y: 60|\n{1}{2}frame: 1|psnr_y: 60|\n");
  EXPECT_THAT(log(""), HasSubstr("    <frame frameNum=\"1\" psnr_y=\"60.000000\" />\n  </frames>\n  "
                                 "<pooled_metrics>\n    <metric name=\"psnr_y\" min="));
  EXPECT_THAT(log("--json"), HasSubstr("      \"frameNum\": 1,\n      \"metrics\": {\n        \"psnr_y\": "
                                       "60.000000\n      }\n    }\n  ],\n"));
}

TEST_F(Score, AModelsNameStaysTextInEveryFormat) {
  write("m.json",
        R"({"model_dict": {"model_type": "LIBSVMNUSVR", "norm_type": "none", "feature_names": ["psnr_y"],
                      "model": "svm_type nu_svr\nkernel_type rbf\ngamma 1\ntotal_sv 0\nrho -5\nSV"}})");
  const auto log = [&](const char* format) {
    return execute({built(), "score", "-r", "r.y4m", "-d", "d.y4m", "-m", "path=m.json:name=@a\"<b>,", format,
                    "-o", "/dev/stdout"})
        .out;
  };
  EXPECT_EQ(base::parse_json(log("--json"))["frames"][0]["metrics"]["@a\"<b>,"], 5);
  EXPECT_THAT(log("--xml"),
              testing::AllOf(HasSubstr(" _a__b__=\"5.000000\""), HasSubstr("name=\"@a&quot;&lt;b&gt;,\"")));
  EXPECT_THAT(log("--csv"), HasSubstr(",\"'@a\"\"<b>,\",\n"));
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m -m path=m.json"), exits(0, {"m.json: 5.000000\n"}));
  EXPECT_THAT(twinproof("score -r r.y4m -d d.y4m -m path=m.json:name=a+b -m path=m.json:name=a_b -m "
                        "path=m.json:name=frameNum -o /dev/stdout"),
              exits(0, {R"(a_b_="5.000000" a_b="5.000000" frameNum_="5.000000")"}));
  // A clash is found before the inputs are opened, or else at the latest when the key is written.
  expect_refusal("-r absent -d absent -m path=m.json:name=psnr_y", {"the metric psnr", "another name="});
  expect_refusal("-r absent -d absent -m path=m.json -m path=m.json", {"the model m.json", "another name="});
  expect_refusal("-r r.y4m -d d.y4m -m path=m.json:name=mse_y:psnr.enable_mse=true", {"another name="});
}

TEST_F(Score, OnlyATerminalSeesProgress) {
  write("m.json",
        R"({"model_dict": {"model_type": "LIBSVMNUSVR", "norm_type": "none", "feature_names": ["psnr_y"],
                      "model": "svm_type nu_svr\nkernel_type rbf\ngamma 1\ntotal_sv 0\nrho -5.0000001\nSV"}})");
  const std::string line = "twinproof score -r r.y4m -d d.y4m -m path=m.json ";
  const auto on_terminal = [&](const char* flags) {
    return execute({"env", "TERM=xterm", "script", "-qec", line + flags, "/dev/null"}).out;
  };
  const std::string shown = on_terminal("-o log.xml");
  EXPECT_THAT(shown, testing::StartsWith("VMAF version "));
  EXPECT_THAT(shown, HasSubstr("\n51x35, 420, 8 bits, 6 frames, on cpu\r\n\r\033[K\033[?7l1 frame  "));
  EXPECT_THAT(shown, HasSubstr("\033[?7h6 frames "));
  EXPECT_THAT(shown, testing::EndsWith(" FPS\r\nm.json: 5.000000\r\n"));
  EXPECT_EQ(on_terminal("-q"), "m.json: 5.000000\r\n");
  EXPECT_EQ(on_terminal("-q -o log.xml"), "");
  EXPECT_EQ(shell(line + "-o log.xml").error, "");
  EXPECT_EQ(shell(line + "-v --unknown").error, fmt::format("{}\n", kVersion));
}

TEST(ScoreProgressLine, GivesTheRateAndTheTimeLeft) {
  using testing::EndsWith;
  EXPECT_THAT(cli::progress_line(50, 200, 25), EndsWith(" 2.00 FPS [#####...............] 25%, 1:15 left"));
  EXPECT_THAT(cli::progress_line(1, 3726, 1), EndsWith(" 0%, 1:02:05 left"));
  EXPECT_THAT(cli::progress_line(50, std::nullopt, 25), EndsWith(" 2.00 FPS"));
  EXPECT_THAT(cli::progress_line(1, 2, 0), EndsWith(" 0.00 FPS"));
}

TEST_F(Score, WithNothingToComputeTheLogHasNoFrames) {
  const std::string line = "score -r r.y4m -d d.y4m -n -o /dev/stdout ";
  EXPECT_EQ(twinproof(line + "--csv --feature null").out, "Frame,\n");
  EXPECT_THAT(twinproof(line + "--json"), exits(0, {"\"frames\": [\n  ],\n  \"pooled_metrics\": {\n  },"}));
}

TEST_F(Score, KeysAreInTheOrderInWhichVmafFirstWritesThem) {
  const auto header = [&](const std::string& flags) {
    const std::string log = twinproof("score -r r.y4m -d d.y4m -n --csv -o /dev/stdout " + flags).out;
    return log.substr(0, log.find('\n'));
  };
  const std::string features = "--feature motion --feature float_motion --feature psnr=enable_chroma=false";
  const std::string first = "Frame,VMAF_integer_feature_motion_sad_score,motion2,motion,psnr_y,";
  EXPECT_EQ(header(features), first + "motion3,integer_motion2,integer_motion3,");
  EXPECT_EQ(header(features + " --frame_cnt 1"), first + "integer_motion2,integer_motion3,motion3,");
  EXPECT_EQ(header("--feature float_motion=motion_force_zero=true"),
            "Frame,motion2_force_0,motion3_force_0,motion_force_0,");
}

}  // namespace
}  // namespace twinproof::test
