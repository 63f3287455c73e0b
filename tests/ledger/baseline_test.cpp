// --baseline, --other-build and --resume.
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class Baseline : public Sandbox {
 protected:
  /// Records `base` while the twin prints 1, and then makes it print `now`.
  void record(const std::string& step, const std::string& now) const {
    write("value", "1");
    row("twin = 'cat value'\n" + step);
    ASSERT_THAT(twinproof("run --out base --allow-unchecked"), exits(0));
    write("value", now);
  }

  /// Makes `build`/k a program that reports this time, so that no test depends on real speed.
  void takes(const std::string& seconds, const std::string& build = "build") const {
    script(build + "/k", "echo '{\"s\": " + seconds + "}'");
  }

  /// Runs a Python statement on `t`, the timing of the first step in `base`.
  void edit_timing(const std::string& statement) const {
    ASSERT_THAT(execute({"python3", "-c",
                         "import json; r = json.load(open('base/results.json')); t = "
                         "r['entries'][0]['steps'][0]['timing'];" +
                             statement + "; json.dump(r, open('base/results.json', 'w'))"}),
                exits(0));
  }

  const std::string limited = "time = '{build}/k'\nseconds_at = '/s'\nmax_slowdown = 0.5\n";
};

TEST_F(Baseline, IdenticalFailsOnAnyChangeAndSaysWhatElseChanged) {
  record("baseline = 'identical'\ntolerance.abs = 9", "1.0");
  EXPECT_THAT(run("--baseline base"), exits(0, {"1 output identical to the baseline"}));
  write("value", "2");
  EXPECT_THAT(run("--baseline base"), exits(1, {"differs from the baseline", "2 instead of 1",
                                                "changed: " + path("value").string()}));
}

TEST_F(Baseline, ReportOnlyNotesAChange) {
  record("repeat = 2", "2");
  EXPECT_THAT(run("--baseline base"), exits(0, {"differs from the baseline"}));
  fs::remove(path("base/R/cpu/step1-cpu.json"));
  EXPECT_THAT(run("--baseline base"), exits(0, {"the baseline has no R/cpu/step1-cpu.json"}));
}

TEST_F(Baseline, AMissingOrSelfSameBaselineNeverPasses) {
  record("baseline = 'identical'", "1");
  EXPECT_THAT(run("--baseline nowhere"), exits(2, {"not a folder"}));
  EXPECT_THAT(twinproof("run --out base --baseline ./base/"), exits(2, {"same folder"}));
  write("base/R/cpu/step1-cpu.json", "");
  EXPECT_THAT(run("--baseline base"), exits(2, {"empty"}));
  fs::remove(path("base/R/cpu/step1-cpu.json"));
  EXPECT_THAT(run("--baseline base"), exits(2, {"the baseline has no"}));
  write("base/results.json", R"({"version": 2, "entries": []})");
  EXPECT_THAT(run("--baseline base"), exits(2, {"version 2"}));
}

TEST_F(Baseline, AKeyWithoutANumberThatTheStepLeavesOutIsNoChange) {
  write("value", R"({"y": [1.5, 2.5], "spare": [null, null]})");
  row("twin = 'cat value'\nkeys.y = 'exact'\nrepeat = 2\nbaseline = 'identical'");
  ASSERT_THAT(twinproof("run --out base --allow-unchecked"), exits(0));
  EXPECT_THAT(run("--baseline base"), exits(0, {"1 passed"}));
}

TEST_F(Baseline, AFolderWithNoResultsIsRefused) {
  row("reference = 'echo 1'\ntwin = 'printf 1'");
  fs::create_directory(path("empty"));
  ASSERT_THAT(twinproof("run --dry-run --out dry"), exits(0));
  ASSERT_THAT(twinproof("run --out runs/first"), exits(0));
  for (const std::string folder : {"empty", "dry", "runs"})
    EXPECT_THAT(run("--baseline " + folder), exits(2, {"holds no results"})) << folder;
  EXPECT_FALSE(exists("out"));
}

TEST_F(Baseline, RecordsTheCommitAndItsDirtyState) {
  record("repeat = 2", "1");
  ASSERT_THAT(shell("git init -q . && git add value && git -c user.name=t -c user.email=t@t commit -qm t && "
                    "echo >> value"),
              exits(0));
  const std::string commit = shell("git rev-parse HEAD").out.substr(0, 12);
  EXPECT_THAT(
      twinproof("run --baseline base"),
      exits(0, {"commit: " + commit + " with uncommitted changes, was none", "Z-" + commit.substr(0, 9)}));
}

TEST_F(Baseline, AStoredTimeGetsAVerdictAndMaxSlowdownFails) {
  row(limited);
  takes("2e-6");
  ASSERT_THAT(twinproof("run --out base"), exits(0, {"max_slowdown was not checked"}));
  EXPECT_FALSE(results("base").entries.at(0).steps.at(0).is_check);
  EXPECT_GE(results("base").entries.at(0).steps.at(0).timing.value().twin.samples.size(), 12U);
  takes("4e-6");
  EXPECT_THAT(run("--baseline base"),
              exits(1, {"against the baseline: slower, time +", "max_slowdown is 50%"}));
  takes("1e-6");
  EXPECT_THAT(run("--baseline base"), exits(0, {"against the baseline: faster"}));
  EXPECT_TRUE(results().entries.at(0).steps.at(0).is_check);
  edit_timing("del t['twin']['waits'], t['command'], t['device']; t['load'] = 1e6");
  EXPECT_THAT(run("--baseline base"), exits(0, {"unresolved, time -50.0%", "the machine was busy"}));
  fs::remove(path("base/results.json"));
  EXPECT_THAT(run("--baseline base"), exits(2, {"max_slowdown cannot be checked"}));
}

TEST_F(Baseline, ATimeOfSomethingElseDecidesNothing) {
  row("time = '{build}/k {n}'\ncounts = [1, 2]\nseconds_at = '/s'\nmax_slowdown = 0.5");
  takes("1e-6");
  const std::map<std::string, std::string> edits = {
      {"t['unit'] = 'frame'", "its unit is 'frame'"},
      {"t['device'] = 'an abacus'", "taken on an abacus"},
      {"t['twin']['counts'] = [9]", "taken with n = 9"},
      {"t['twin']['counts'] = [1, 2]", "same kind of counts"},
      {"t['twin'].update(estimate=None, unresolved='too hot')", "too hot"},
      {"t['twin']['samples'] = [1]", "has one sample"},
      {"t['twin']['samples'] = [1e-8, 1e-6, 1e-4]", "after 12 samples against 3"}};
  ASSERT_THAT(twinproof("run --out base"), exits(0));
  const std::string recorded = read("base/results.json");
  for (const auto& [edit, reason] : edits) {
    edit_timing(edit);
    EXPECT_THAT(run("--baseline base"),
                exits(2, {"max_slowdown is undecided", reason, "record the baseline again"}));
    write("base/results.json", recorded);
  }
  row("time = '{build}/k --small {n}'\ncounts = [1, 2]\nseconds_at = '/s'\nmax_slowdown = 0.5");
  EXPECT_THAT(run("--baseline base"), exits(2, {"the baseline timed another command"}));
}

TEST_F(Baseline, TheTimeOfAWrongTwinIsNoBaseline) {
  row(limited + "[[row.step]]\nreference = 'echo 1'\ntwin = 'cat value'");
  takes("1e-6");
  write("value", "2");
  ASSERT_THAT(twinproof("run --out base"), exits(1));
  write("value", "1");
  EXPECT_THAT(run("--baseline base"), exits(2, {"that entry did not pass"}));
  takes("1e-6", "main");
  EXPECT_THAT(run("--baseline base --other-build main"), exits(0, {"against the other build: same"}));
}

TEST_F(Baseline, AReportedTimeMustBeAboveZero) {
  row(limited);
  takes("1e-6", "main");
  for (const char* seconds : {"0", "-1", "NaN", "null"}) {
    takes(seconds);
    EXPECT_THAT(run("--other-build main"), exits(2, {"not a number above 0"})) << seconds;
  }
  takes("1e6");
  EXPECT_THAT(run("--other-build main"), exits(2, {"max_slowdown is undecided", "in another unit?"}));
}

TEST_F(Baseline, TheOtherBuildMustBeAnother) {
  row(limited);
  takes("1e-6");
  EXPECT_THAT(run("--other-build nowhere"), exits(2, {"nowhere is not a folder"}));
  fs::create_directory_symlink("build", path("alias"));
  EXPECT_THAT(run("--other-build alias"), exits(2, {"this run's own build"}));
  fs::create_directory(path("main"));
  fs::create_symlink("../build/k", path("main/k"));
  EXPECT_THAT(run("--other-build main"), exits(2, {"through a link"}));
  fs::remove(path("main/k"));
  script("main/k", "exit 77");
  EXPECT_THAT(run("--other-build main"), exits(2, {"max_slowdown is undecided", "exited with 77"}));
}

TEST_F(Baseline, AnAgainstCommandThatSkipsOrIsTheSameHidesNoSlowdown) {
  takes("4e-6");
  takes("1e-6", "main");
  script("absent", "exit 77");
  row(limited + "against = './absent'");
  EXPECT_THAT(run("--other-build main"), exits(1, {"300% slower than the other build"}));
  row(limited + "against = '{build}/k'");
  EXPECT_THAT(run(), exits(0, {"it is the timed command itself"}));
  EXPECT_FALSE(results().entries.at(0).steps.at(0).timing.value().against);
}

TEST_F(Baseline, TwoBuildsAreTimedInTurn) {
  script("build/kernel", "printf n >> order");
  script("main/kernel", "printf o >> order");
  row("time = '{build}/kernel'");
  EXPECT_THAT(run("--other-build main"), exits(0, {"against the other build: "}));
  EXPECT_EQ(read("order"),
            "no"
            "no"
            "on"
            "no");
  row("time = 'build/kernel'");
  EXPECT_THAT(run("--other-build main"), exits(2, {"the same command twice"}));
  ledger("backend.cpu.env.KERNELS = '{build}'\nrow = [{ id = 'R', step = [{ time = 'true' }] }]");
  EXPECT_THAT(run("--other-build main"), exits(0, {"against the other build: "}));
}

TEST_F(Baseline, AVersion1FolderStillOpens) {
  fs::copy(source_folder() / "tests/data/version1", path("v1"), fs::copy_options::recursive);
  EXPECT_THAT(twinproof("run v1/twinproof.toml --out out --baseline v1/results"),
              exits(0, {"2 outputs identical to the baseline", "against the baseline: "}));
  const report::RunResult stored = results("v1/results");
  EXPECT_EQ(stored.entries.at(0).steps.at(0).comparison.value().differences.at(0).largest_error, 0.25);
  EXPECT_EQ(stored.entries.at(0).steps.at(1).timing.value().twin.samples.size(), 3U);
}

}  // namespace
}  // namespace twinproof::test
