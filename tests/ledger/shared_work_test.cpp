// Fixtures and references are shared only while they hold, and a run's verdicts are about one build.
#include "kit/report/formats.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class SharedWork : public Sandbox {
 protected:
  SharedWork() {
    script("make", R"(echo "[${2:-$N}, 2, 3]" > "$1")");
    script("buggy", R"(grep -q 64 "$1" && echo [0, 0, 1] || cat "$1")");  // It is wrong on size 64 only.
  }
};

TEST_F(SharedWork, AReferenceAndAFixtureRunOnce) {
  script("count", R"(echo >> "$1.txt"; echo 1)");
  const std::string head =
      "backend = { a = {}, b = {} }\nfixture.f.make = './count made'\n[[row]]\nid = 'R'\nbackends = ['a', "
      "'b']\n";
  const std::string parity = "{ fixtures = ['f'], reference = './count references', twin = './count twins' }";
  ledger(head + "step = [" + parity + "]");
  EXPECT_THAT(run(), exits(0, {"2 passed"}));
  EXPECT_THAT((std::vector{lines_in("made.txt"), lines_in("references.txt"), lines_in("twins.txt")}),
              testing::ElementsAre(1, 1, 2));
  EXPECT_TRUE(exists("out/R/a/f-reference.json") && exists("out/R/b/f-reference.json"));
}

TEST_F(SharedWork, AFixtureIsMadeAgainOnceAnotherHasTakenItsFile) {
  for (const std::string file : {"{scratch}/in", "in", "deep/er/in"}) {
    fs::create_directories(path("deep/er"));
    script("hidden", "./make deep/er/in $1");
    const std::string make = file.starts_with("deep") ? "./hidden " : "./make " + file + " ";
    ledger("backend = { a = {}, b = {} }\nfixture.small.make = '" + make + "64'\nfixture.large.make = '" +
           make +
           "256'\n[[row]]\nid = '{twin}'\nmatrix.twin = ['tac', './buggy']\nbackends = ['a', 'b']\n"
           "step = [{ reference = 'cat " +
           file + "', twin = '{twin} " + file + "', fixtures = ['small', 'large'] }]");
    EXPECT_THAT(run(), exits(1, {"2 passed, 2 failed"})) << file;
  }
}

TEST_F(SharedWork, AFixtureFollowsItsEnvironment) {
  ledger(R"(fixture.f.make = './make {scratch}/in'
[[row]]
id = 'size{size}'
matrix.size = [256, 64]
step = [{ reference = 'cat {scratch}/in', twin = './buggy {scratch}/in', fixtures = ['f'], env.N = '{size}' }])");
  EXPECT_THAT(run(), exits(1, {"1 passed, 1 failed"}));
}

TEST_F(SharedWork, AFixtureIsMadeAgainOnceAStepHasChangedAFileThatItMayRead) {
  script("sized", "./make $1 $(cat size)");
  ledger(R"(fixture.f.make = './sized {scratch}/in'
[[row]]
id = 'size{size}'
matrix.size = [256, 64]
step = [{ run = "sh -c 'echo {size} > size'" },
        { reference = 'cat {scratch}/in', twin = './buggy {scratch}/in', fixtures = ['f'] }])");
  EXPECT_THAT(run(), exits(1, {"1 passed, 1 failed"}));
}

TEST_F(SharedWork, ATestThatIsRebuiltWhileItRunsIsAnError) {
  for (const std::string file : {"test", "plugin.so"}) {
    script("build/test", "echo '# rebuilt' >> build/" + file);
    write("build/plugin.so", "");
    row("run = '{build}/test'");
    EXPECT_THAT(run(), exits(2, {"build/" + file + " changed during the run"}));
  }
}

TEST_F(SharedWork, AReferenceRunsAgainOnceAFileThatItMayReadHasChanged) {
  script("reference", "cat data");
  script("spoil", "echo [5, 2, 3] > data; echo [1, 2, 3]");
  for (const std::string between : {"run = './spoil'", "reference = 'echo [1,2,3]', twin = './spoil'"}) {
    write("data", "[1, 2, 3]");
    ledger(
        "template.t = { reference = './reference', twin = 'echo [1,2,3]' }\n"
        "row = [{ id = 'A', step = [{ use = 't' }] }, { id = 'B', step = [{ " +
        between + " }] }, { id = 'C', step = [{ use = 't' }] }]");
    EXPECT_THAT(run(), exits(1, {"2 passed, 1 failed", "1 instead of 5"})) << between;
  }
}

TEST_F(SharedWork, ARebuildDuringTheRunIsAnError) {
  script("rebuild", "echo '# rebuilt' >> build/$1; echo 1");
  for (const std::string file : {"kernel", "plugin.so"}) {
    script("build/kernel", "echo 1");
    write("build/plugin.so", "");
    ledger(
        "template.t = { reference = 'echo 1', twin = '{build}/kernel' }\n"
        "row = [{ id = 'A', step = [{ use = 't' }] }, { id = 'B', step = [{ use = 't', twin = './rebuild " +
        file + "' }] }, { id = 'C', step = [{ use = 't' }] }]");
    EXPECT_THAT(run(), exits(2, {"build/" + file + " changed during the run"}));
    for (const char* entry : {"out/A/cpu", "out/C/cpu"})
      EXPECT_EQ(report::parse_json(read(entry + std::string("/result.json"))).entries.at(0).verdict,
                report::Verdict::kError);
  }
}

TEST_F(SharedWork, AnEntryMayBuildWhatItRuns) {
  script("compile", R"(printf '#!/bin/sh\necho %s' $1 > "$2"; chmod +x "$2")");
  script("build/kernel", "echo 0");
  ledger(R"([[row]]
id = 'R{k}'
matrix.k = [1, 2, 3]
step = [{ run = './compile {k} {build}/kernel' }, { reference = 'echo {k}', twin = '{build}/kernel' }])");
  EXPECT_THAT(run(), exits(0, {"3 passed"}));
}

}  // namespace
}  // namespace twinproof::test
