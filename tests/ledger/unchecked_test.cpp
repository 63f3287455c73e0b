// A check that was not made, or that could not have failed, is never a PASS.
#include <fmt/format.h>

#include <random>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class Unchecked : public Sandbox {
 protected:
  Unchecked() {
    script("skip", "echo 'no such card' >&2; exit 77");
    environment["PATH"] =
        built("") + ":/usr/bin:/bin";  // It leaves --resume few Python packages to look through.
  }
};

TEST_F(Unchecked, AnEntryWithASkippedCheckIsASkip) {
  for (const std::string skipped :
       {"run = './skip'", "reference = 'echo 1'\ntwin = './skip'", "reference = './skip'\ntwin = 'echo 1'",
        "time = './skip'\nmax_slowdown = 0.1",
        "run = 'true'\nfixtures = ['f']\n[fixture.f]\nmake = './skip'"}) {
    row("run = 'true'\n[[row.step]]\n" + skipped);
    EXPECT_THAT(run(), exits(2, {"SKIP", "no such card", "nothing was proved"})) << skipped;
    EXPECT_THAT(run("--require cpu --allow-unchecked"), exits(2, {"--require cpu: a step was skipped"}))
        << skipped;
  }
}

TEST_F(Unchecked, ASkippedTimingLeavesAPassUnlessSkipsAreForbidden) {
  row("run = 'true'\n[[row.step]]\ntime = './skip'");
  EXPECT_THAT(run("--require cpu"), exits(0, {"1 passed"}));
  EXPECT_THAT(run("--no-skips --resume"), exits(2, {"--no-skips: a step was skipped"}));
}

TEST_F(Unchecked, ATwinWithNothingToGoByIsASkipAndRecordsABaseline) {
  row("run = 'true'\n[[row.step]]\ntwin = 'echo [1,5,7]'");
  EXPECT_THAT(run(), exits(2, {"SKIP", "nothing can fail it"}));
  row("twin = 'echo [1,5,7]'\nbaseline = 'identical'\nrepeat = 2");
  EXPECT_THAT(twinproof("run --out base"), exits(2, {"SKIP", "compared with nothing", "--allow-unchecked"}));
  EXPECT_THAT(run("--baseline base"), exits(0, {"1 passed", "identical to the baseline"}));
  row("time = 'true'\nmax_slowdown = 0.1");
  EXPECT_THAT(run("--timing-budget 1"), exits(0, {"SKIP", "max_slowdown was not checked"}));
}

TEST_F(Unchecked, ATwinThatIsItsReferenceIsASkip) {
  script("build/tool", "echo [1,5,7]");
  write("input", "");
  for (const std::string twin : {"build/tool cpu input", "{build}/tool {backend} ./input"}) {
    row("reference = './build/tool cpu input'\nstderr_lacks = 'x'\ntwin = '" + twin + "'");
    EXPECT_THAT(run(), exits(2, {"SKIP", "the very command of its reference"})) << twin;
  }
  row("reference = 'build/tool cpu'\ntwin = 'build/tool {backend}'", "fpga");
  EXPECT_THAT(run(), exits(0, {"1 passed"}));
}

TEST_F(Unchecked, ARunThatCheckedAndTimedNothingNeedsLeave) {
  const std::string absent = "[[row]]\nid = 'A'\nbackends = ['cuda']\nstep = [{ run = 'true' }]\n";
  ledger(absent);
  EXPECT_THAT(run(), exits(2, {"1 skipped: nothing was proved", "--allow-unchecked"}));
  EXPECT_THAT(run("--allow-unchecked"), exits(0, {"1 skipped: nothing was proved\n"}));
  ASSERT_THAT(twinproof("run --shard 1/1 --out shard"), exits(0));
  EXPECT_THAT(twinproof("merge shard --out merged"), exits(2, {"nothing was proved"}));
  ledger("allow_unchecked = true\n" + absent);
  EXPECT_THAT(run(), exits(0));
  EXPECT_THAT(run("--require cuda"), exits(2));
  for (const std::string step : {"run", "time"}) {
    ledger(absent + "[[row]]\nid = 'B'\nstep = [{ " + step + " = 'true' }]");
    EXPECT_THAT(run(), exits(0, {"1 passed, 0 failed, 1 skipped"})) << step;
  }
}

TEST_F(Unchecked, TheStepsAfterAnErrorAreNamed) {
  row("run = 'no-such-program'\n[[row.step]]\nname = 'edges'\nrun = 'true'\n[[row.step]]\ntime = 'true'");
  EXPECT_THAT(run(), exits(2, {"not run after this error: edges, step3"}));
}

TEST_F(Unchecked, AShellOperatorIsRefusedBeforeAnythingRuns) {
  row("run = 'touch ran && false'");
  EXPECT_THAT(run(), exits(2, {"twinproof.toml:7", "'&&'", "sh -c"}));
  EXPECT_THAT(twinproof("bundle verify --builtin --engine-command 'touch ran {outputs} | cat'"),
              exits(2, {"sh -c"}));
  EXPECT_FALSE(exists("ran"));
}

/// A ledger that passes, in which each part can then be spoiled. The twin sources its kernel.
struct Claim {
  std::vector<double> values;
  std::string tolerance;
  std::string before;
  std::string reference = "cat expected.json";
  std::string twin = "sh twin.sh";
  std::string kernel;
  std::string keys;

  std::string printing(const std::function<std::string(size_t)>& value_at) const {
    Words texts;
    for (size_t i = 0; i < values.size(); ++i) texts.push_back(value_at(i));
    return fmt::format(R"(echo '{{"n": {}, "y": [{}]}}')", values.size(), fmt::join(texts, ", "));
  }
  std::string printing_scaled(double factor) const {
    return printing([&](size_t i) { return fmt::format("{:e}", values[i] * factor); });
  }
};

TEST_F(Unchecked, NoMutationOfAPassingLedgerPasses) {
  const std::map<std::string, std::function<void(Claim&, size_t)>> mutations = {
      {"zeros", [](Claim& c, size_t) { c.kernel = c.printing_scaled(0); }},
      {"a constant", [](Claim& c, size_t) { c.kernel = c.printing([](size_t) { return "1e-4"; }); }},
      {"a shift",
       [](Claim& c, size_t) {
         c.kernel = c.printing([&](size_t i) { return fmt::format("{:e}", c.values[i > 0 ? i - 1 : 0]); });
       }},
      {"one wrong value",
       [](Claim& c, size_t at) {
         c.kernel =
             c.printing([&](size_t i) { return fmt::format("{:e}", c.values[i] + (i == at ? 9 : 0)); });
       }},
      {"one NaN",
       [](Claim& c, size_t at) {
         c.kernel = c.printing([&](size_t i) { return i == at ? "NaN" : fmt::format("{:e}", c.values[i]); });
       }},
      {"NaN on both sides",
       [](Claim& c, size_t) {
         c.kernel = c.printing([](size_t) { return "NaN"; });
         c.reference = "sh kernel.sh";
       }},
      {"only bookkeeping",
       [](Claim& c, size_t) {
         c.kernel = R"(echo '{"fps": 1, "frames": []}')";
         c.reference = "sh kernel.sh";
       }},
      {"no output", [](Claim& c, size_t) { c.kernel = "true"; }},
      {"a crash at the end", [](Claim& c, size_t) { c.kernel += "; kill -SEGV $$"; }},
      {"a twin that skips", [](Claim& c, size_t) { c.kernel += "; exit 77"; }},
      {"a reference that skips", [](Claim& c, size_t) { c.reference = "./skip"; }},
      {"a step that skips", [](Claim& c, size_t) { c.before += "{ run = './skip' }, "; }},
      {"a step behind an operator", [](Claim& c, size_t) { c.before += "{ run = 'true && false' }, "; }},
      {"no reference", [](Claim& c, size_t) { c.reference = ""; }},
      {"the twin as its reference", [](Claim& c, size_t) { c.reference = c.twin; }},
      {"a key that is not there", [](Claim& c, size_t) { c.keys = "keys.z = 'exact', "; }},
      {"a twin that rebuilds itself", [](Claim& c, size_t) { c.kernel += "; echo >> twin.sh"; }}};
  const auto lay_out = [&](const Claim& claim) {
    const auto update = [&](const std::string& name, const std::string& text) {
      if (!exists(name) || read(name) != text) write(name, text);
    };
    update("twin.sh", ". ./kernel.sh\n");
    update("kernel.sh", claim.kernel);
    ledger(fmt::format("[[row]]\nid = 'R'\nstep = [{}{{ {}{}twin = '{}', tolerance = {} }}]", claim.before,
                       claim.keys, claim.reference.empty() ? "" : "reference = '" + claim.reference + "', ",
                       claim.twin, claim.tolerance));
  };
  std::mt19937 random(20261230);
  for (int round = 0; round < 3; ++round) {
    for (const auto& [name, mutate] : mutations) {
      Claim claim;
      const double scale = std::array{1e-4, 1e-2, 1.0}.at(random() % 3);
      claim.values.resize(8 + random() % 60);
      for (double& value : claim.values) value = scale * (static_cast<double>(random() % 20001) / 10000 - 1);
      claim.tolerance =
          std::array{"{ abs = 1e-3 }", "{ abs = 2, rel = 0.1 }", "{ rel = 1e-4 }"}.at(random() % 3);
      claim.before = random() % 2 == 0 ? "{ run = 'true' }, " : "";
      claim.kernel = claim.printing_scaled(1 + 1e-5);
      write("expected.json", shell(claim.printing_scaled(1)).out);
      lay_out(claim);
      SCOPED_TRACE(fmt::format("{}, round {}", name, round));
      ASSERT_THAT(run(), exits(0, {"1 passed"}));

      mutate(claim, random() % claim.values.size());
      lay_out(claim);
      const Ran ran = run(random() % 2 == 0 ? "--resume" : "");
      EXPECT_NE(ran.code, 0) << ran;
      EXPECT_THAT(ran.out, testing::Not(testing::HasSubstr("PASS"))) << ran;
    }
  }
}

}  // namespace
}  // namespace twinproof::test
