// What each kind of step makes of real commands.
#include <sys/resource.h>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;
using Steps = Sandbox;

TEST_F(Steps, ParityPassesAndKeepsBothOutputs) {
  script("emit", R"(echo "{\"v\": $1}" > "$2")");
  row("name = 'nf'\nreference = './emit 1 {output}'\ntwin = './emit 1.25 {output}'\ntolerance.abs = 0.25",
      "fpga");
  EXPECT_THAT(run(), exits(0, {"largest error 0.25", "1 passed, 0 failed, 0 skipped\n"}));
  for (const char* file :
       {"host.txt", "summary.md", "summary.tsv", "results.json", "junit.xml", "report.html", "R/fpga/log.txt",
        "R/fpga/nf-reference.json", "R/fpga/nf-fpga.json"}) {
    EXPECT_TRUE(exists(std::string("out/") + file)) << file;
  }
}

TEST_F(Steps, AFailGoesOnAndAnErrorEndsTheEntry) {
  row("run = 'false'\n[[row.step]]\nreference = 'echo 1'\ntwin = 'echo 2'\n[[row.step]]\nrun = 'touch "
      "reached'");
  EXPECT_THAT(run(), exits(1, {"exited with 1", "2 instead of 1"}));
  EXPECT_TRUE(exists("reached"));

  script("crash", "echo 'its last words' >&2; kill -SEGV $$");
  const std::vector<std::pair<std::string, std::string>> errors = {
      {"run = './crash'", "killed by SIGSEGV: its last words"},
      {"run = 'no-such-program'", "could not start"},
      {"run = 'true'\ncwd = 'nowhere'", "nowhere"},
      {"reference = 'false'\ntwin = 'echo 1'", "the reference exited with 1"},
      {"reference = 'echo 1'\ntwin = 'false'", "the twin exited with 1"},
      {"reference = 'echo 1'\ntwin = 'echo [1'", "not valid JSON"},
      {"time = 'false'", "the timed command exited with 1"},
      {"time = 'true'\nagainst = 'false'", "'against' command exited with 1"}};
  for (const auto& [step, message] : errors) {
    row(step + "\n[[row.step]]\nrun = 'touch too-far'");
    EXPECT_THAT(run(), exits(2, {"ERROR", message}));
    EXPECT_FALSE(exists("too-far")) << step;
  }
}

TEST_F(Steps, AStaleOutputNeverPasses) {
  script("twin", R"sh([ -e lazy ] || echo 1 > "$1")sh");
  row("reference = 'echo 1'\ntwin = './twin {output}'");
  ASSERT_THAT(run(), exits(0));
  write("lazy", "");
  EXPECT_THAT(run(), exits(2, {"did not write"}));
  EXPECT_THAT(read("out/summary.tsv"), HasSubstr("ERROR"));
}

TEST_F(Steps, OutputsThatAreLinksToOneFileNeverPass) {
  const std::vector<std::pair<std::string, std::string>> ways = {
      {"ln -s", "json"}, {"ln", "json"}, {"ln -s", "folder"}, {"cp -rs", "folder"}, {"cp -rl", "folder"}};
  for (const auto& [link, format] : ways) {
    script("emit", "mkdir -p last; echo $1 > last/v.json; " + link + R"( "$PWD/last)" +
                       (format == "json" ? "/v.json" : "") + R"(" "$2")");
    row("reference = './emit 1 {output}'\ntwin = './emit 2 {output}'\nformat = '" + format + "'");
    EXPECT_THAT(run(), exits(1, {"2 instead of 1"})) << link << " " << format;
  }
}

TEST_F(Steps, ATwinThatChangesOnItsSeventhRunIsNonDeterministic) {
  script("twin", R"sh(echo >> runs; v=1; [ $(wc -l < runs) != 7 ] || v=2
    echo "{\"frames\": [{\"frameNum\": 0, \"metrics\": {\"k\": 1}}, {\"frameNum\": 1, \"metrics\": {\"k\": $v}}]}")sh");
  row("twin = './twin'\nrepeat = 10\ntolerance.abs = 5");
  EXPECT_THAT(run(), exits(1, {"non-deterministic: run 7 of 10", "k: 1 of 2 differ, first at frame 1"}));
}

TEST_F(Steps, AnExtractorOnTheCpuFailsAndItsTimeIsNotFiled) {
  write(
      "log.json",
      R"({"backend_used": "fpga", "feature_backends": [{"extractor": "a_fpga", "n": 1}, {"extractor": "b"}], "v": 1})");
  const std::string step =
      "reference = 'head log.json'\ntwin = 'cat log.json'\noutput_has.'/backend_used' = '{backend}'\n";
  row(step + "output_has.'/feature_backends' = [{ extractor = 'a_{backend}' }]", "fpga");
  EXPECT_THAT(run(), exits(0));
  row(step +
          "output_has.'/feature_backends' = [{ extractor = 'a_{backend}' }, { extractor = 'b_{backend}' "
          "}]\n[[row.step]]\ntime = 'true'",
      "fpga");
  EXPECT_THAT(run(), exits(1, {R"(lacks {"extractor":"b_fpga"})", "the time is not filed"}));
  EXPECT_FALSE(results().entries[0].steps[1].timing);
}

TEST_F(Steps, ForbiddenTextIsFoundAcrossWritesInEveryKindOfStep) {
  script("warn", "printf 'computing it ' >&2; sleep 0.05; printf 'on the CPU' >&2; echo 1");
  for (const std::string kind : {"run", "twin", "time"}) {
    row(kind + " = './warn'\nstderr_lacks = 'it on the CPU'");
    EXPECT_THAT(run(), exits(1, {"printed 'it on the CPU'"})) << kind;
  }
}

TEST_F(Steps, AbsentDevicesAreSkippedInEveryReport) {
  ledger(
      "[[row]]\nid = 'R{k}'\nmatrix.k = [1, 2, 3]\nbackends = ['cuda']\nneeds = 'missing'\nstep = [{ run = "
      "'touch ran' }]");
  EXPECT_THAT(run(),
              exits(2, {"0 passed, 0 failed, 3 skipped: nothing was proved", "(3 rows)  cuda     SKIP"}));
  const std::string reason = results().entries[0].reason;
  ASSERT_FALSE(reason.empty());
  for (const std::string file : {"summary.tsv", "summary.md", "junit.xml", "report.html", "host.txt"}) {
    EXPECT_THAT(read("out/" + file), HasSubstr(reason.substr(0, 12))) << file;
  }
  EXPECT_THAT(read("out/junit.xml"), HasSubstr(R"(skipped="3")"));
  EXPECT_THAT(run("--require cuda"), exits(2, {"3 errors"}));
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Steps, AnEmptySelectionIsAnError) {
  ledger(
      "row = [{ id = 'A', step = [{ run = 'true' }] }, { id = 'B', backends = 'cuda', step = [{ run = 'true' "
      "}] }]");
  EXPECT_THAT(run("--only A --only C"), exits(2, {"no row 'C'"}));
  EXPECT_THAT(run("--only A --backend cuda"), exits(2, {"no entry is selected"}));
  EXPECT_THAT(run("--only A --require cuda"), exits(2, {"no selected entry runs on cuda"}));
  ledger("");
  EXPECT_THAT(run(), exits(2, {"no entry is selected"}));
  EXPECT_FALSE(exists("out"));
}

TEST_F(Steps, NeedsAreCheckedBeforeAnythingRuns) {
  ledger(
      "row = [{ id = 'A', step = [{ run = 'touch late' }] }, { id = 'B', needs = 'late', step = [{ run = "
      "'touch ran' }] }]");
  EXPECT_THAT(run(), exits(2, {"needs what is missing", "1 passed"}));
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Steps, AProbeDecidesWhetherABackendIsThere) {
  script("probe", R"sh([ -e card ] || { echo "no card in slot $SLOT"; exit 1; })sh");
  ledger(
      "backend.fpga = { probe = './probe', env.SLOT = 3 }\nrow = [{ id = 'R', backends = 'fpga', step = [{ "
      "run = 'true' }] }]");
  EXPECT_THAT(run(), exits(2, {"SKIP", "no card in slot 3"}));
  write("card", "");
  EXPECT_THAT(run(), exits(0, {"1 passed"}));
}

TEST_F(Steps, EnvironmentFolderNotesAndCleanUp) {
  script("sub/tell", R"(echo "rate: 1 GB/s"; echo "rate: $RATE GB/s in ${PWD##*/}"; exit 3)");
  row("run = './tell'\ncwd = 'sub'\nenv.RATE = '{threads}'\nnotes = { rate = 'rate: (.*)', other = 'x{3}' "
      "}\ncleanup = 'touch cleaned'");
  EXPECT_THAT(run("--threads 5"), exits(1, {"rate 5 GB/s in sub", "other not printed"}));
  EXPECT_TRUE(exists("sub/cleaned"));
}

TEST_F(Steps, APatternThatBacktracksForEverOnlyLosesItsNote) {
  row("run = 'echo the quick brown fox jumps over the lazy dog and runs: far done'\n"
      R"(notes = { slow = '((\w+ ?)+): done', fast = '(\w+) fox' })");
  EXPECT_THAT(run(), exits(0, {"fast brown", "slow not printed"}));
}

TEST_F(Steps, TheReplayOfARequiredEntryIsAnErrorToo) {
  row("run = 'true'", "cuda");
  ASSERT_THAT(run("--require cuda"), exits(2));
  EXPECT_THAT(shell(results().entries.at(0).replay), exits(2, {"--require cuda"}));
}

TEST_F(Steps, ValuesStayTextAndPathsAreTheCallers) {
  write("project/twinproof.toml",
        "version = 1\nvars = { data_dir = '', label = '', out = '', more = ['x'] }\n"
        "row = [{ id = 'R', step = [{ twin = 'printf %s/ {data_dir} {label} {build} {out} {more}', format = "
        "'bytes' }] }]");
  EXPECT_THAT(run("project/twinproof.toml --data-dir d --label '$(touch x); {n}' --build-dir cpu=b --var-out "
                  "o --more [1,2] --more 3 --allow-unchecked"),
              exits(0));
  EXPECT_EQ(read("out/R/cpu/step1-cpu.bin"),
            path("d").string() + "/$(touch x); {n}/" + path("b").string() + "/o/[1,2]/3/");
}

TEST_F(Steps, EveryVariableHasAFlagOrAClashIsNamed) {
  const std::string rows = "row = [{ id = 'R', step = [{ run = 'test {_own} = 2' }] }]";
  ledger("vars._own = 1\n" + rows);
  EXPECT_THAT(run("--var--own 2"), exits(0, {"1 passed"}));
  ledger("vars = { _own = 1, a_b = 1, a-b = 2 }\n" + rows);
  EXPECT_THAT(run(), exits(2, {"twinproof.toml: 'a_b' and another", "--var-a-b"}));
}

TEST_F(Steps, RepeatsMayBeHeldToTheTolerance) {
  script("atomics", "echo >> runs; echo [1.00$(wc -l < runs), 2.5, 7.5]");
  const std::string step =
      "reference = 'echo [1.0,2.5,7.5]'\ntwin = './atomics'\ntolerance.abs = 0.0055\nrepeat = 3\n";
  row(step);
  EXPECT_THAT(run(), exits(1, {"non-deterministic: run 2 of 3"}));
  row(step + "repeat_within = 'tolerance'");
  EXPECT_THAT(run(), exits(0, {"1 passed"}));
  write("runs", "\n\n\n");
  EXPECT_THAT(run(), exits(1, {"run 3 of 3 differs from the reference"}));
}

TEST_F(Steps, AToleranceMayUsePlaceholders) {
  ledger(R"(vars = { atol = 0.001, bound = 'exact' }
[[row]]
id = 'R{terms}'
matrix.terms = [1, 10000]
[[row.step]]
reference = 'echo [1.5,2.5,7.5]'
twin = 'echo [1.55,2.5,7.5]'
tolerance = { atol = '{atol}', terms = '{terms}' }
[[row]]
id = 'whole'
step = [{ reference = 'echo [1.5,2.5,7.5]', twin = 'echo [1.55,2.5,7.5]', tolerance = '{bound}' }])");
  EXPECT_THAT(run(), exits(1, {"1 passed, 2 failed"}));
  EXPECT_THAT(run("--atol 0.1 --bound rel:0.1"), exits(0, {"3 passed"}));
  EXPECT_THAT(run("--atol wide"), exits(2, {"twinproof.toml:9", "wide"}));
}

TEST_F(Steps, AFailedTwinShowsNoSpeedUp) {
  script("clock", R"(echo "{\"s\": $1}")");
  row("time = './clock 1e-6'\nagainst = './clock 4e-6'\nseconds_at = '/s'\n[[row.step]]\nreference = 'echo "
      "1'\ntwin = 'echo 2'");
  ASSERT_THAT(run(), exits(1));
  EXPECT_THAT(shell("grep -rl speed-up out"), exits(1));
}

TEST_F(Steps, AReportedTimeThatTheBytesDoNotAllowFails) {
  script("clock", R"(echo "{\"s\": $1}")");
  const std::string beside = "\nseconds_at = '/s'\nagainst = './clock 1e-3'\n";
  row("time = './clock 1e-9'" + beside);
  EXPECT_THAT(run(), exits(1, {"it reports 1.00 ns", "in less than 10.0 ns"}));
  EXPECT_THAT(shell("grep -rl speed-up out"), exits(1));
  row("time = './clock 1e-4 {n}'\ncounts = [1, 1000]\nbytes = 1e10\nseconds_at = '/s'");
  EXPECT_THAT(run(), exits(1, {"cannot move its 10.0 TB"}));
  ASSERT_THAT(shell("truncate -s 64M data.bin"), exits(0));
  row("time = './clock 2e-8 data.bin'" + beside);
  EXPECT_THAT(run(), exits(1, {"cannot move its 67.1 MB", "give `bytes`"}));
  row("time = './clock 2e-8 data.bin'\nbytes = 64" + beside);
  EXPECT_THAT(run(), exits(0, {"speed-up 50000x"}));
  row("time = './clock 1e-3'\nagainst = './clock 1e-9'\nseconds_at = '/s'");
  EXPECT_THAT(run(), exits(0, {"against unresolved: it reports 1.00 ns"}));
  row("time = './clock 1e-3'\nbytes = 64");
  EXPECT_THAT(run(), exits(2, {"bytes needs seconds_at or rate_at"}));
}

TEST_F(Steps, AReportedTimeMustAllowForWhatTheProgramWroteAsATwin) {
  script("kernel", R"(if [ $1 = run ]; then seq 3000000; else echo '{"s": 1.1e-8}'; fi)");
  row("reference = 'seq 3000000'\ntwin = './kernel run'\nformat = 'bytes'\n"
      "[[row.step]]\ntime = './kernel time'\nseconds_at = '/s'");
  EXPECT_THAT(run(), exits(1, {"it reports 11.0 ns", "cannot move its"}));
}

TEST_F(Steps, ACountThatTheOutputContradictsIsNotReported) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 32 --height 32 --frames 10"), exits(0));
  const std::string step =
      "time = 'twinproof score -r r.y4m -d d.y4m -n --feature psnr --frame_cnt {n} --json -o "
      "{output}'\ncounts = [2, 22]\n";
  row(step);
  EXPECT_THAT(run(), exits(0, {"unresolved: asked for n = 22, it did 10"}));
  row(step + "counted = '/frames'");
  EXPECT_THAT(run(), exits(1, {"asked for n = 22, but /frames is 10"}));
}

TEST_F(Steps, ACommandMayTimeItself) {
  script("fast", R"(echo '{"seconds": 0.0001, "rate": 1e6, "none": 0}')");
  script("slow", R"(echo '{"seconds": 0.0004, "rate": 2.5e5}')");
  const std::string step = "time = './fast {n}'\nagainst = './slow {n}'\ncounts = [2, 100]\n";
  for (const char* clock : {"seconds_at = '/seconds'", "rate_at = '/rate'"}) {
    row(step + clock);
    EXPECT_THAT(run(), exits(0, {"speed-up 4.00x"}));
  }
  row(step + "seconds_at = '/none'");
  EXPECT_THAT(run(), exits(2, {"/none is 0, not a number above 0"}));
  row(step + "seconds_at = '/seconds'\nrate_at = '/rate'");
  EXPECT_THAT(run(), exits(2, {"not both"}));
  row("time = './fast'\nrate_at = '/rate'");
  EXPECT_THAT(run(), exits(2, {"rate_at needs counts"}));
}

TEST_F(Steps, AChildThatPrintsGigabytesFillsNeitherMemoryNorLog) {
  script("flood", "head -c 2G /dev/zero >&2; echo 'the end' >&2");
  row("run = './flood'\nstderr_lacks = 'the end'");
  EXPECT_THAT(run(), exits(1, {"printed 'the end'"}));
  EXPECT_LT(fs::file_size(path("out/R/cpu/log.txt")), 12U << 20);
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  EXPECT_LT(used.ru_maxrss, 1 << 20) << "KiB";
}

}  // namespace
}  // namespace twinproof::test
