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
    ASSERT_THAT(twinproof("run --out base"), exits(0));
    write("value", now);
  }

  /// Rewrites the samples in the results of `base`, so that no test depends on real speed.
  void pretend_it_took(const std::string& samples) const {
    ASSERT_THAT(execute({"python3", "-c",
                         "import json; r = json.load(open('base/results.json')); t = "
                         "r['entries'][0]['steps'][0]['timing']['twin'];"
                         "t['samples'] = [" +
                             samples + "]; json.dump(r, open('base/results.json', 'w'))"}),
                exits(0));
  }
};

TEST_F(Baseline, IdenticalFailsOnAnyChangeAndSaysWhatElseChanged) {
  record("baseline = 'identical'\ntolerance.abs = 9", "1.0");
  EXPECT_THAT(run("--baseline base"), exits(0, {"1 output identical to the baseline"}));
  write("value", "2");
  EXPECT_THAT(run("--baseline base"),
              exits(1, {"differs from the baseline", "2 for 1", "changed: " + path("value").string()}));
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

TEST_F(Baseline, RecordsTheCommitAndItsDirtyState) {
  record("", "1");
  ASSERT_THAT(shell("git init -q . && git add value && git -c user.name=t -c user.email=t@t commit -qm t && "
                    "echo >> value"),
              exits(0));
  const std::string commit = shell("git rev-parse HEAD").out.substr(0, 12);
  EXPECT_THAT(
      twinproof("run --baseline base"),
      exits(0, {"commit: " + commit + " with uncommitted changes, was none", "Z-" + commit.substr(0, 9)}));
}

TEST_F(Baseline, AStoredTimeGetsAVerdictAndMaxSlowdownFails) {
  row("time = 'sleep 0.05'\nmax_slowdown = 0.5");
  ASSERT_THAT(twinproof("run --out base"), exits(0));
  pretend_it_took("1e-9, 1.01e-9, 1.02e-9");
  EXPECT_THAT(run("--baseline base --reps 6"),
              exits(1, {"against the baseline: slower, time +", "max_slowdown is 50%"}));
  pretend_it_took("1e6, 1.01e6, 1.02e6");
  EXPECT_THAT(run("--baseline base --reps 6"), exits(0, {"against the baseline: faster"}));
  fs::remove(path("base/results.json"));
  EXPECT_THAT(run("--baseline base"), exits(2, {"max_slowdown cannot be checked"}));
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

class Resume : public Sandbox {
 protected:
  /// Whether --resume ran the entry again.
  bool reruns(const std::string& flags = "") const {
    const size_t before = lines_in("runs");
    EXPECT_THAT(run("--resume " + flags), exits(0, {"1 passed"}));
    return lines_in("runs") > before;
  }
};

TEST_F(Resume, ReusesAnEntryOnlyWhileNothingItDependsOnHasChanged) {
  const std::string step =
      "twin = '{build}/kernel --in=argument {threads}'\nreference = 'echo 1'\nneeds = ['needed', 'folder']\n";
  script("build/kernel", "echo >> runs; echo 1");
  for (const char* file : {"argument", "needed", "folder/file", "build/plugin.so"}) write(file, "1");
  row(step);
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  for (const char* file : {"argument", "needed", "folder/file", "build/plugin.so"}) {
    write(file, "2");
    EXPECT_TRUE(reruns()) << file;
    EXPECT_FALSE(reruns()) << file;
  }
  script("build/kernel", "echo >> runs; echo 1.0");
  EXPECT_TRUE(reruns());
  row(step + "tolerance.abs = 1");
  EXPECT_TRUE(reruns());
  fs::remove(path("out/R/cpu/step1-cpu.json"));
  EXPECT_TRUE(reruns());
  EXPECT_TRUE(reruns("--threads 99"));
}

TEST_F(Resume, NoticesABuildThatOnlyTheEnvironmentNames) {
  script("launch", R"("$KERNELS/kernel")");
  script("build/kernel", "echo >> runs");
  row("run = './launch'\nenv.KERNELS = '{build}'");
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  script("build/kernel", "exit 1");
  EXPECT_THAT(run("--resume"), exits(1));
}

TEST_F(Resume, NoticesAChangedLibrary) {
  write("main.cpp",
        "#include <cstdlib>\nint f();\nint main() { return std::system(\"echo >> runs\") + f(); }");
  const auto build_library = [&](const std::string& body) {
    write("f.cpp", body);
    return shell("c++ -shared -fPIC f.cpp -o libf.so");
  };
  ASSERT_THAT(build_library("int f() { return 0; }"), exits(0));
  ASSERT_THAT(shell("c++ main.cpp -L. -lf -Wl,-rpath,$PWD -o program"), exits(0));
  row("run = './program'");
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  ASSERT_THAT(build_library("int f() { return 1; }"), exits(0));
  EXPECT_THAT(run("--resume"), exits(1));
}

TEST_F(Resume, ContinuesAfterAKillInTheNewestFolder) {
  script("second", "[ -e again ] || { touch again; kill -9 $PPID; }");
  ledger(
      "row = [{ id = 'A', step = [{ run = \"sh -c 'echo >> runs'\" }] }, { id = 'B', step = [{ run = "
      "'./second' }] }]");
  EXPECT_THAT(twinproof("run --resume"), exits(2, {"no earlier run"}));
  ASSERT_EQ(twinproof("run").code, -9);
  EXPECT_THAT(twinproof("run --resume"), exits(0, {"2 passed", "reused"}));
  EXPECT_EQ(lines_in("runs"), 1U);
}

}  // namespace
}  // namespace twinproof::test
