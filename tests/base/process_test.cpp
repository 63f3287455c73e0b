// Child processes, in the program and in a process that the library does not own.
#include <csignal>
#include <future>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using ChildProcesses = Sandbox;

TEST_F(ChildProcesses, AFailureIsSeenUnderAParentThatIgnoresSigchld) {
  ASSERT_THAT(shell("env --ignore-signal=CHLD twinproof lock a.lock -- sh -c 'exit 3'"), exits(3));
  row("run = 'false'");
  EXPECT_THAT(shell("env --ignore-signal=CHLD twinproof run --out out"), exits(1, {"exited with 1"}));
}

TEST_F(ChildProcesses, AHostThatIgnoresSigchldKeepsThatAndIsToldWhatItCosts) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  const base::Captured captured = base::capture({{"sh", "-c", "echo said; exit 3"}});
  EXPECT_EQ(std::signal(SIGCHLD, before), SIG_IGN);
  EXPECT_EQ(captured.out, "said\n");
  EXPECT_FALSE(captured.ending.succeeded());
  EXPECT_THAT(captured.ending.describe(), testing::HasSubstr("its exit code is lost"));
}

TEST_F(ChildProcesses, AnInterruptEndsOnlyTheWorkThatWasGivenIt) {
  base::Interrupt one;
  const base::Interrupt other;
  const auto start_under = [&](const base::Interrupt& interrupt, const std::string& name) {
    const base::Command command{
        {"sh", "-c", "touch " + name + "; until [ -e done ]; do sleep 0.02; done"}, {}, path(".")};
    return std::async(std::launch::async,
                      [command, &interrupt] { return base::run(command, {.interrupt = &interrupt}); });
  };
  auto stopped = start_under(one, "a");
  auto spared = start_under(other, "b");
  ASSERT_TRUE(eventually([&] { return exists("a") && exists("b"); }));
  one.raise();
  EXPECT_EQ(stopped.get().describe(), "was interrupted");
  write("done", "");
  EXPECT_EQ(spared.get().describe(), "exited with 0");
}

}  // namespace
}  // namespace twinproof::test
