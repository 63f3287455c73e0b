// Locks and process groups, with real runners, flock(1) and signals.
#include <fmt/format.h>

#include <csignal>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;

class Locks : public Sandbox {
 protected:
  /// Holds a lock with flock(1) until `release`.
  void hold(const std::string& lock) {
    holder_ = start(
        "holder",
        fmt::format("flock locks/{} sh -c 'touch held; until [ -e release ]; do sleep 0.01; done'", lock));
    ASSERT_TRUE(eventually([&] { return exists("held"); }));
  }

  void TearDown() override { release(); }

  void release() {
    write("release", "");
    if (holder_.valid()) holder_.get();
  }

 private:
  std::future<Ran> holder_;
};

TEST_F(Locks, TwentyRunnersAndFlockNeverOverlap) {
  script("use", "mkdir inside || touch overlap; sleep 0.01; echo >> uses; rmdir inside; echo 1");
  row("run = './use'\n[[row.step]]\ntwin = './use'\n[[row.step]]\ntime = './use'", "fpga");
  const Ran ran = shell(R"(for i in $(seq 20); do
      (twinproof run --out out$i --reps 1 >/dev/null || touch failed) &
      (flock locks/fpga.lock ./use; twinproof lock fpga -- ./use) &
    done; wait)");
  EXPECT_FALSE(exists("overlap") || exists("failed")) << ran;
  EXPECT_EQ(lines_in("uses"), 20U * 6);
}

TEST_F(Locks, TheTwinHoldsTheLockAndTheReferenceDoesNot) {
  script("locked", R"(flock -n "locks/$1" true; echo $?)");
  row("name = 's'\nreference = './locked fpga.lock'\ntwin = './locked fpga.lock'\ntolerance.abs = 1\n"
      "[[row.step]]\nname = 'none'\ntwin = './locked fpga.lock'\nlock = 'none'\n"
      "[[row.step]]\nname = 'other'\ntwin = \"sh -c './locked b.lock; ./locked fpga.lock'\"\nlock = "
      "'b.lock'\nformat = 'bytes'",
      "fpga");
  ASSERT_THAT(run("--allow-unchecked"), exits(0));
  EXPECT_EQ(read("out/R/fpga/s-reference.json") + read("out/R/fpga/s-fpga.json"), "0\n1\n");
  EXPECT_EQ(read("out/R/fpga/none-fpga.json") + read("out/R/fpga/other-fpga.bin"), "0\n1\n0\n");
}

TEST_F(Locks, WaitingNamesTheHolderAndIsBounded) {
  hold("fpga.lock");
  const std::string holder = fmt::format("pid {}: flock\n", pid_of("holder"));
  for (const std::string kind : {"run", "time"}) {
    row(kind + " = 'touch ran'", "fpga");
    EXPECT_THAT(run("--lock-wait 0.2"), exits(2, {"waiting for fpga.lock, held by", holder, "gave up"}));
  }
  EXPECT_THAT(twinproof("lock fpga --lock-wait 0 -- touch ran"), exits(2, {holder}));
  EXPECT_THAT(twinproof("devices"), exits(0, {holder}));
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Locks, WaitingIsNoRunTime) {
  hold("fpga.lock");
  row("time = 'true'\ntimeout = 1.5", "fpga");
  auto runner = start("runner", "twinproof run --out out");
  ASSERT_TRUE(eventually([&] {
    return exists("out/R/fpga/log.txt") && read("out/R/fpga/log.txt").find("waiting") != std::string::npos;
  }));
  EXPECT_EQ(runner.wait_for(std::chrono::seconds(2)), std::future_status::timeout);
  release();
  EXPECT_THAT(runner.get(), exits(0, {"PASS"}));
}

TEST_F(Locks, AKilledRunnerLeavesNoCommandRunningUnlocked) {
  // The command ignores SIGTERM and checks its lock for as long as it lives.
  script("work", R"sh(setsid sh -c 'echo $$ > daemon.pid; exec sleep 100' </dev/null >/dev/null 2>&1 &
    trap '' TERM; echo $$ > work.pid
    while :; do ! flock -n locks/fpga.lock true || touch unlocked; done)sh");
  row("run = './work'", "fpga");
  auto runner = start("runner", "twinproof run --out out");
  const int work = pid_of("work");
  const int daemon = pid_of("daemon");  // which has left the command's process group by now
  ::kill(pid_of("runner"), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_locked("fpga.lock"); })) << "the daemon kept the lock";
  EXPECT_FALSE(is_running(work));
  EXPECT_FALSE(exists("unlocked"));
  EXPECT_TRUE(is_running(daemon));
  ::kill(daemon, SIGKILL);
  EXPECT_EQ(runner.get().code, -SIGKILL);
  EXPECT_FALSE(exists("out/summary.tsv"));
}

TEST_F(Locks, WithItsWardenKilledTooTheCommandKeepsTheLockItself) {
  script("work", "echo $$ > work.pid; until [ -e release ]; do sleep 0.01; done");
  row("run = './work'", "fpga");
  auto runner = start("runner", "twinproof run --out out");
  const int work = pid_of("work");
  const int pid = pid_of("runner");
  const Ran killed = shell(fmt::format(
      "for c in $(cat /proc/{0}/task/*/children); do [ $c = {1} ] || kill -9 $c; done; kill -9 {0}", pid,
      work));
  EXPECT_EQ(runner.get().code, -SIGKILL) << killed;
  EXPECT_TRUE(is_running(work) && is_locked("fpga.lock"));
  release();
  EXPECT_TRUE(eventually([&] { return !is_locked("fpga.lock"); }));
}

TEST_F(Locks, ADaemonNeverKeepsTheLockAndAStragglerIsEnded) {
  script(
      "work",
      R"(setsid sh -c 'echo $$ > daemon.pid; exec sleep 100' & sleep 100 & echo $! > straggler.pid; until [ -s daemon.pid ]; do :; done)");
  row("run = './work'", "fpga");
  EXPECT_THAT(run(), exits(0));
  EXPECT_TRUE(is_running(pid_of("daemon")));
  EXPECT_FALSE(is_running(pid_of("straggler")));
  EXPECT_FALSE(is_locked("fpga.lock"));
  ::kill(pid_of("daemon"), SIGKILL);
}

TEST_F(Locks, ACommandThatAsksForItsRunnersLockGetsIt) {
  write(
      "inner.toml",
      "version = 1\nbackend.fpga = {}\nrow = [{ id = 'I', backends = 'fpga', step = [{ time = 'true' }] }]");
  row("run = 'twinproof lock fpga --lock-wait 0 -- twinproof run inner.toml --out inner --lock-wait 0'\n"
      "[[row.step]]\nrun = \"sh -c 'twinproof lock fpga -- true && ! flock -n locks/fpga.lock true'\"",
      "fpga");
  EXPECT_THAT(run(), exits(0));
  EXPECT_THAT(read("inner/summary.tsv"), HasSubstr("PASS"));
}

TEST_F(Locks, ATimeoutEndsTheWholeGroupAndCleansUp) {
  script("hang", "sleep 100 & echo $! > grandchild.pid; wait");
  row("run = './hang'\ntimeout = 1\ncleanup = \"sh -c 'flock -n locks/fpga.lock true || touch "
      "cleaned-under-lock'\"",
      "fpga");
  EXPECT_THAT(run(), exits(2, {"timed out"}));
  EXPECT_FALSE(is_running(pid_of("grandchild")));
  EXPECT_TRUE(exists("cleaned-under-lock"));
}

TEST_F(Locks, CtrlCEndsTheGroupAndStillWritesTheSummary) {
  script("hang", "sleep 100 & echo $! > grandchild.pid; wait");
  ledger(
      "row = [{ id = 'A', step = [{ run = 'true' }] }, { id = 'B', step = [{ run = './hang', cleanup = "
      "'touch cleaned' }] },"
      "{ id = 'C', step = [{ run = 'touch ran' }] }]");
  auto runner = start("runner", "twinproof run --out out");
  const int grandchild = pid_of("grandchild");
  EXPECT_THAT(run(), exits(2, {"another run is writing"}));
  ::kill(pid_of("runner"), SIGINT);
  EXPECT_THAT(runner.get(), exits(2, {"1 passed, 0 failed, 2 errors, 0 skipped; interrupted"}));
  EXPECT_FALSE(is_running(grandchild) || exists("ran"));
  EXPECT_TRUE(exists("cleaned"));
  EXPECT_EQ(lines_in("out/summary.tsv"), 3U);
}

TEST_F(Locks, DevicesWorkSideBySide) {
  script("meet", R"(touch "$1.here"; until [ -e a.here ] && [ -e b.here ]; do sleep 0.01; done)");
  ledger(
      "backend = { a = {}, b = {} }\nrow = [{ id = 'R', backends = ['a', 'b'], step = [{ run = './meet "
      "{backend}', timeout = 60 }] }]");
  EXPECT_THAT(run(), exits(0, {"2 passed"}));
}

TEST_F(Locks, NothingElseRunsDuringATimingInAnyRun) {
  script("work", "touch work.$$; [ ! -e timing ] || touch disturbed; sleep 0.02; rm work.$$; echo 1");
  script("timed",
         "mkdir timing || touch disturbed; ! ls work.[0-9]* || touch disturbed; sleep 0.02; rmdir timing; "
         "echo >> timed.txt");
  ledger(
      "backend = { a = {}, b = {} }\n[[row]]\nid = 'R{k}'\nmatrix.k = [1, 2, 3]\nbackends = ['a', 'b', "
      "'cpu']\n"
      "step = [{ reference = './work {k} {backend}', twin = './work' }, { time = './timed' }]");
  const Ran ran = shell("twinproof run --out one --reps 1 & twinproof run --out two --reps 1 && wait $!");
  EXPECT_THAT(ran, exits(0));
  EXPECT_FALSE(exists("disturbed"));
  EXPECT_EQ(lines_in("timed.txt"), 2U * 9 * 2);
}

TEST_F(Locks, ATimingDoesNotDeadlockWithACommandThatAsksForItsDevice) {
  script("ask",
         "touch asking; until ! flock -n locks/a.lock true && [ -e ready ]; do sleep 0.01; done; twinproof "
         "lock a -- true");
  script("get-ready", "until [ -e asking ]; do sleep 0.01; done; touch ready");

  ledger(
      "backend.a = {}\nrow = [{ id = 'T', backends = 'a', step = [{ run = './get-ready', lock = 'none' }, { "
      "time = 'true' }] },"
      "{ id = 'W', step = [{ run = './ask', timeout = 60 }] }]");
  EXPECT_THAT(run(), exits(0, {"2 passed"}));
}

TEST_F(Locks, LockPassesOnStreamsAndTheExitCode) {
  const Ran ran =
      shell("echo in | twinproof lock mine.lock -- sh -c 'cat; flock -n locks/mine.lock true || exit 7'");
  EXPECT_THAT(ran, exits(7, {"in\n"}));
  EXPECT_THAT(twinproof("lock mine.lock -- sh -c 'kill -9 $$'"), exits(137));
  EXPECT_THAT(twinproof("lock cuda -- true"), exits(2, {"cuda is absent"}));
  EXPECT_THAT(twinproof("lock mine.lock"), exits(2, {"usage"}));
}

}  // namespace
}  // namespace twinproof::test
