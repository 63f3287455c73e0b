// The built-in ledger, end to end.
#include <fmt/format.h>

#include "kernels/video/metrics/table.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using report::Verdict;
using Builtin = Sandbox;

/// One for each metric, one with the options of the v1 models, one without threads, and the bundles.
size_t cpu_rows() { return video::all_metrics().size() + 3; }

TEST_F(Builtin, ProvesEveryMetricAndSkipsAbsentGpus) {
  if (kIsSanitized) GTEST_SKIP() << "parity runs the same kernels under the sanitizers";
  const Ran ran = run("--builtin --no-timing");
  EXPECT_THAT(ran, exits(0, {fmt::format("{} passed, 0 failed, {} skipped", cpu_rows(), 3 * (cpu_rows() + 4)),
                             "values identical"}));
  EXPECT_THAT(ran.out, Not(testing::HasSubstr("skipped: "))) << "a metric refused a generated clip";
  EXPECT_THAT(ran.out, Not(testing::HasSubstr("too plain")));
  for (const video::MetricInfo& info : video::all_metrics())
    EXPECT_THAT(read("out/summary.tsv"), testing::HasSubstr(std::string(info.name) + "\tcpu\tPASS"));
  EXPECT_FALSE(exists("out/.scratch"));
}

TEST_F(Builtin, TimesATwinBesideItsReference) {
  ASSERT_THAT(run("--builtin --only motion --backend cpu --reps 2"), exits(0, {"/frame"}));
  const report::Timing timing = results().entries.at(0).steps.back().timing.value();
  EXPECT_EQ(timing.twin.samples.size(), 2U);
  EXPECT_EQ(timing.against.value().samples.size(), 2U);
}

TEST_F(Builtin, ATwinOneUnitOffInOneBorderPixelFails) {
  if (kIsSanitized) GTEST_SKIP() << "parity runs the same kernels under the sanitizers";
  const Ran ran = execute(
      {built("twinproof-broken"), "run", "--builtin", "--backend", "cpu", "--no-timing", "--out", "out"});
  EXPECT_THAT(ran, exits(1, {"first at frame", "To replay"}));
  std::vector<std::string> unmoved;
  for (const report::EntryResult& entry : results().entries) {
    if (entry.verdict != Verdict::kFail) unmoved.push_back(entry.row);
  }
  // These never read that pixel.
  EXPECT_THAT(unmoved,
              testing::UnorderedElementsAre("bundles", "cambi", "psnr_hvs", "speed_chroma", "speed_temporal"))
      << ran;
}

TEST_F(Builtin, PassesOnEachRealPair) {
  NEEDS_TEST_DATA();
  int pairs = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(test_data() / "video/clips")) {
    const std::string name = file.path();
    if (!name.ends_with("_ref.y4m")) continue;
    ++pairs;
    EXPECT_THAT(execute({built(), "run", "--builtin", "--backend", "cpu", "--no-timing", "--ref", name,
                         "--dis", name.substr(0, name.size() - 7) + "dis.y4m"}),
                exits(0, {name.find("160x90") == std::string::npos ? " passed, 0 failed, 0 skipped\n"
                                                                   : " passed, 0 failed, 4 skipped\n"}));
  }
  EXPECT_GE(pairs, 5);
}

TEST_F(Builtin, AClipThatAMetricCannotTakeIsSkippedWithTheReason) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 64 --height 48 --frames 2 --depth 16"), exits(0));
  EXPECT_THAT(
      run("--builtin --backend cpu --only psnr* --only float_ms_ssim --ref r.y4m --dis d.y4m --reps 1"),
      exits(0, {"1 passed, 0 failed, 2 skipped", "at least 176x176", "12 bits"}));
  write("d.y4m", "YUV4MPEG2 W64");
  EXPECT_THAT(run("--builtin --backend cpu --only psnr_hvs --ref r.y4m --dis d.y4m"), exits(2, {"1 error"}));
}

TEST_F(Builtin, HalfAPairOfClipsIsAnError) {
  write("d.y4m", "");
  EXPECT_THAT(run("--builtin --backend cpu --dis d.y4m"), exits(2, {"variable is not set"}));
}

TEST_F(Builtin, ACardWithoutOurModuleIsSkippedAndSaysSo) {
  fake_cards({"Fake GPU"});
  environment["TWINPROOF_MODULE_PATH"] = path("none");
  EXPECT_THAT(run("--builtin --backend cuda"), exits(2, {"was not built", "nothing was proved"}));
}

TEST_F(Builtin, EveryCommandHasHelpWithAnExample) {
  for (const std::string command :
       {"", "run", "init", "check", "devices", "lock", "score", "fixture", "compare", "parity", "models",
        "bundle list", "bundle lint", "bundle verify", "bundle generate"}) {
    EXPECT_THAT(twinproof(command + " --help").out, testing::HasSubstr("Example:\n  twinproof " + command));
  }
  EXPECT_THAT(twinproof("rnu"), exits(2, {"did you mean 'run'"}));
}

}  // namespace
}  // namespace twinproof::test
