// examples/bisect and examples/github-actions, on a project whose kernel is a shell script.
#include <fmt/format.h>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class SumProject : public Sandbox {
 protected:
  static constexpr const char* kRight = "echo '[1, 2, 3]'";
  static constexpr const char* kWrong = "echo '[1, 2, 4]'";
  static constexpr const char* kUnbuildable = "if";

  void write_project(const std::string& folder, const std::string& kernel) const {
    write(folder + "/Makefile", "all:\n\tsh -n kernel.sh\n\tinstall -D kernel.sh build/kernel\n");
    write(folder + "/twinproof.toml", R"(version = 1
[[row]]
id = "sum"
backends = ["cpu", "cuda"]
step = [
  { reference = "echo [1, 2, 3]", twin = "{build}/kernel" },
  { run = "true" },
  { time = "{build}/kernel", max_slowdown = 1e6 },
]
)");
    script(folder + "/kernel.sh", kernel);
  }
};

class Bisect : public SumProject {
 protected:
  Bisect() {
    environment["JUDGE"] = source_folder() / "examples/bisect/judge.sh";
    environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
    environment["GIT_CONFIG_NOSYSTEM"] = "1";
  }

  Ran in_work(const std::string& line) const { return shell("cd work && " + line); }

  void commit(const std::string& name, const std::string& kernel) const {
    write_project("work", fmt::format("{} # {}", kernel, name));
    ASSERT_THAT(in_work(fmt::format("git init -q --template= && git add . && git -c user.name=Test -c "
                                    "user.email=test@example.invalid commit -qm {0} && git tag {0}",
                                    name)),
                exits(0));
  }

  Ran judge(const std::string& kernel, const std::string& row_and_backend = "sum cpu") const {
    write_project("work", kernel);
    return in_work(fmt::format("\"$JUDGE\" make {} --no-timing", row_and_backend));
  }
};

TEST_F(Bisect, FindsThePlantedCommitPastOneThatDoesNotBuild) {
  commit("first", kRight);
  commit("tidy", kRight);
  commit("unbuildable", kUnbuildable);
  commit("mended", kRight);
  commit("planted", kWrong);
  commit("last", kWrong);
  ASSERT_THAT(in_work("git bisect start last first && git bisect run \"$JUDGE\" make sum cpu --no-timing"),
              exits(0));
  EXPECT_EQ(in_work("git log -1 --format=%s refs/bisect/bad").out, "planted\n");
  EXPECT_EQ(in_work("git for-each-ref --format='%(subject)' 'refs/bisect/skip-*'").out, "unbuildable\n");
}

TEST_F(Bisect, WhatWasNotProvedIsNeitherGoodNorBad) {
  constexpr int kUntestable = 125;
  EXPECT_THAT(judge(kRight), exits(0));
  EXPECT_THAT(judge(kUnbuildable), exits(kUntestable)) << "the program of the last build would pass";
  EXPECT_THAT(judge(kRight, "sum cuda"), exits(kUntestable, {"--no-skips"}));
  EXPECT_THAT(judge(kRight, "product cpu"), exits(kUntestable, {"no row 'product'"}));
  EXPECT_THAT(judge("exit 77"), exits(kUntestable, {"exited with 77"})) << "though the `run` step passes";
  EXPECT_THAT(judge("kill -KILL $$"), exits(kUntestable, {"SIGKILL"}));
}

TEST_F(Bisect, StopsWhenNoCommitCouldBeJudged) {
  constexpr int kStop = 255;
  EXPECT_THAT(judge(kRight, ""), exits(kStop, {"usage"}));
  script("bin/twinproof", "exit 127");
  EXPECT_THAT(judge(kRight), exits(kStop));
}

class Workflow : public SumProject {
 protected:
  Workflow() {
    environment["BACKEND"] = "cuda";
    environment["RUNNER_TEMP"] = path("temp");
    environment["GITHUB_STEP_SUMMARY"] = path("summary.md");
  }

  /// Runs the `run` block of the step so named, which ends at a blank line, as GitHub's default shell does.
  Ran step(const std::string& name) const {
    const std::string workflow = base::read_file(source_folder() / "examples/github-actions/twinproof.yml");
    const std::string from_step = workflow.substr(workflow.find("- name: " + name + "\n"));
    const std::string text = from_step.substr(0, from_step.find("\n\n"));
    const std::string block = text.substr(text.find("run: |\n"));
    return execute({"bash", "-e", "-c", block.substr(block.find('\n'))});
  }

  void build(const std::string& in_main, const std::string& in_change) const {
    write_project("main", in_main);
    write_project("change", in_change);
    ASSERT_THAT(step("Build both"), exits(0));
  }
};

TEST_F(Workflow, FailsAPullRequestThatChangesAValue) {
  fake_cards({"RTX 4090"});
  build(kRight, kWrong);
  EXPECT_THAT(step("Record main"), exits(0));
  EXPECT_THAT(step("Judge the pull request"), exits(1));
  EXPECT_THAT(step("Write the job summary"), exits(0));
  EXPECT_THAT(read("summary.md"),
              testing::AllOf(testing::HasSubstr("**FAIL**"), testing::HasSubstr("differs from the baseline"),
                             testing::HasSubstr("against the other build")));
  EXPECT_TRUE(exists("temp/results/report.html"));
}

TEST_F(Workflow, PassesAPullRequestThatMendsMain) {
  fake_cards({"RTX 4090"});
  build(kWrong, kRight);
  EXPECT_THAT(step("Record main"), exits(1));
  EXPECT_THAT(step("Judge the pull request"), exits(0, {"1 passed"}));
}

TEST_F(Workflow, FailsOnARunnerThatHasLostItsCard) {
  build(kRight, kRight);
  EXPECT_THAT(step("Record main"), exits(2));
  EXPECT_THAT(step("Judge the pull request"), exits(2, {"--no-skips"}));
}

TEST_F(Workflow, TheBaselineIsWhatThePullRequestWasMergedInto) {
  environment["GITHUB_OUTPUT"] = path("output");
  environment["GIT_CONFIG_GLOBAL"] = path("config");
  write("config", "[user]\nname = Test\nemail = test@example.invalid\n");
  ASSERT_THAT(shell(R"(set -e; git init -q -b main --template= origin; cd origin
commit() { git commit -q --allow-empty -m $1; }
commit base; git checkout -qb request; commit request; git checkout -q main; commit later
git checkout -qb merged; git merge -q --no-ff -m merged request; git clone -q --depth 2 "file://$PWD" ../change)"),
              exits(0));
  EXPECT_THAT(step("Find what it was merged into"), exits(0));
  EXPECT_EQ(read("output"), "sha=" + shell("git -C origin rev-parse main").out);
}

}  // namespace
}  // namespace twinproof::test
