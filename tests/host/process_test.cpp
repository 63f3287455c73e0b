// Child processes, through the program.
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using ChildProcesses = Sandbox;

TEST_F(ChildProcesses, AFailureIsSeenUnderAParentThatIgnoresSigchld) {
  ASSERT_THAT(shell("env --ignore-signal=CHLD twinproof lock a.lock -- sh -c 'exit 3'"), exits(3));
  row("run = 'false'");
  EXPECT_THAT(shell("env --ignore-signal=CHLD twinproof run --out out"), exits(1, {"exited with 1"}));
}

}  // namespace
}  // namespace twinproof::test
