// The built-in ledger, end to end.
#include <fmt/format.h>

#include "support/sandbox.h"
#include "video/metric.h"

namespace twinproof::test {
namespace {

using report::Verdict;
using Builtin = Sandbox;

TEST_F(Builtin, ProvesEveryMetricAndSkipsAbsentGpus) {
  const size_t metrics = video::all_metrics().size();
  const Ran ran = run("--builtin --no-timing");
  EXPECT_THAT(ran, exits(0, {fmt::format("{0} passed, 0 failed, {0} skipped", metrics), "values identical"}));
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
  const Ran ran = execute(
      {built("twinproof-broken"), "run", "--builtin", "--backend", "cpu", "--no-timing", "--out", "out"});
  EXPECT_THAT(ran, exits(1, {"first at frame", "To replay"}));
  EXPECT_EQ(results().count(Verdict::kFail), video::all_metrics().size()) << ran;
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
                exits(0, {" passed, 0 failed, 0 skipped\n"}));
  }
  EXPECT_GE(pairs, 5);
}

TEST_F(Builtin, HalfAPairOfClipsIsAnError) {
  write("d.y4m", "");
  EXPECT_THAT(run("--builtin --backend cpu --dis d.y4m"), exits(2, {"variable is not set"}));
}

TEST_F(Builtin, ACardWithoutOurModuleIsSkippedAndSaysSo) {
  fake_cards({"Fake GPU"});
  environment["TWINPROOF_MODULE_PATH"] = path("none");
  EXPECT_THAT(run("--builtin --backend cuda"), exits(0, {"was not built", "nothing was proved"}));
}

TEST_F(Builtin, EveryCommandHasHelpWithAnExample) {
  for (const std::string command : {"", "run", "init", "check", "devices", "lock", "score", "fixture"}) {
    EXPECT_THAT(twinproof(command + " --help").out, testing::HasSubstr("Example:\n  twinproof " + command));
  }
  EXPECT_THAT(twinproof("rnu"), exits(2, {"did you mean 'run'"}));
}

}  // namespace
}  // namespace twinproof::test
