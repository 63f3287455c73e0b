// A lock folder that several users share.
#include <fmt/format.h>
#include <unistd.h>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class SharedLocks : public Sandbox {
 protected:
  void SetUp() override {
    const bool can_change_user = ::geteuid() == 0 && is_installed("setpriv");
    NEEDS(can_change_user, "acting as two users needs root and setpriv");
    fs::create_directory(path("bin"));
    fs::copy(built(), path("bin"));
    ASSERT_THAT(shell("chmod 1777 .; chmod -R a+rX bin"), exits(0));
    environment["TWINPROOF_LOCK_DIR"] = path("team/locks");
  }

  Ran as(int user, const std::string& line) const {
    const std::string id = std::to_string(61000 + user);
    return execute(
        {"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "sh", "-c", "umask 077; " + line});
  }
};

TEST_F(SharedLocks, WorkUnderAnyUmaskAndPastAKilledHoldersNote) {
  as(1, "twinproof lock a.lock -- sh -c 'kill -9 $PPID'");
  ASSERT_TRUE(exists("team/locks/a.lock.holder"));
  EXPECT_THAT(as(2, "twinproof lock a.lock -- twinproof lock a.lock --lock-wait 0 -- echo nested"),
              exits(0, {"nested"}));
  EXPECT_THAT(
      as(2,
         "twinproof lock a.lock -- env -u TWINPROOF_HELD_LOCKS twinproof lock a.lock --lock-wait 0 -- true"),
      exits(2, {"held by user 61002"}));
  EXPECT_THAT(as(2, "twinproof lock a.lock -- sh -c 'flock -n 9 9< team/locks/a.lock || echo excluded'"),
              exits(0, {"excluded"}));
  EXPECT_THAT(as(2, "twinproof lock b.lock -- true"), exits(0));
  EXPECT_EQ(shell("ls -A team/locks; stat -c %a team/locks").out, "a.lock\na.lock.holder\nb.lock\n1777\n");
}

TEST_F(SharedLocks, AnotherUsersLinkIsNotFollowed) {
  ASSERT_THAT(
      as(1,
         "twinproof lock a.lock -- true && ln -s ../../made team/locks/b.lock && ln -s team linked && "
         "ln -s ../../made team/locks/a.lock.holder"),
      exits(0));
  EXPECT_THAT(twinproof("lock b.lock -- true"), exits(2, {"another user's symbolic link"}));
  EXPECT_THAT(twinproof("lock b.lock --lock-dir linked -- true"), exits(2, {"another user's symbolic link"}));
  EXPECT_THAT(as(2, "twinproof lock a.lock -- true"), exits(0));
  EXPECT_FALSE(exists("made") || exists("team/b.lock"));
}

using LockFolder = Sandbox;

TEST_F(LockFolder, TheDefaultIsTheSameForEveryHomeAndTmpdir) {
  environment["TWINPROOF_LOCK_DIR"] = "";
  const Ran ran = shell(fmt::format(
      "twinproof lock {0} -- sh -c 'env -u TWINPROOF_HELD_LOCKS -u TWINPROOF_LOCK_DIR HOME=$PWD TMPDIR=$PWD "
      "XDG_CACHE_HOME=$PWD twinproof lock {0} --lock-wait 0 -- true; code=$?; rm $TWINPROOF_LOCK_DIR/{0}; "
      "exit $code'",
      path().parent_path().filename().string() + ".lock"));
  EXPECT_THAT(ran, exits(2, {"gave up on /"}));
}

TEST_F(LockFolder, ANoteNamesTheProgramWithoutItsArguments) {
  const Ran ran = twinproof("lock a.lock -- /bin/sh -c 'cat locks/a.lock.holder' --token=hunter2");
  EXPECT_THAT(ran.out, testing::EndsWith(" sh\n"));
}

TEST_F(LockFolder, AKilledHoldersTokenDoesNotOpenALaterHoldersLock) {
  shell("twinproof lock a.lock -- sh -c 'echo $TWINPROOF_HELD_LOCKS > token; kill -9 $PPID'");
  EXPECT_THAT(
      shell(
          "TWINPROOF_HELD_LOCKS=$(cat token) flock locks/a.lock twinproof lock a.lock --lock-wait 0 -- true"),
      exits(2, {"gave up"}));
}

TEST_F(LockFolder, AWaiterLocksTheFileThatIsThereNow) {
  script("hold",
         "twinproof lock a.lock -- sh -c 'flock -n locks/a.lock true; echo $? > tried' 2> waiting 9<&- &\n"
         "until [ -s waiting ]; do sleep 0.01; done; rm locks/a.lock; flock -u 9; wait");
  ASSERT_THAT(shell("exec 9> locks/a.lock; flock 9; ./hold"), exits(0));
  EXPECT_EQ(read("tried"), "1\n");
}

}  // namespace
}  // namespace twinproof::test
