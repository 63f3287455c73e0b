// Locks where flock is missing or works as on NFS, through stand_ins/failing_system.cpp.
#include <csignal>

#include "support/repository.h"

namespace twinproof::test {
namespace {

class NetworkLocks : public Repository {
 protected:
  NetworkLocks() {
    script("project/work", "cd ..; echo >> began; while [ -e hold ]; do sleep 0.05; done");
    write("project/twinproof.toml",
          "version = 1\n[[row]]\nid = 'R'\nbackends = 'cpu'\nstep = [{ run = './work' }]");
    write("hold", "");
  }

  static std::string program_of(const std::string& line) { return line.substr(line.find("env")); }

  static constexpr const char* kRun = "twinproof run project/twinproof.toml --out out";
};

TEST_F(NetworkLocks, WithoutFlockARunStartsAndStillHasItsFolderAlone) {
  const std::string run = failing("NO_FLOCK_IN=/out/") + kRun;
  auto killed = start("killed", program_of(run));
  ASSERT_TRUE(eventually([&] { return lines_in("began") == 1; }));
  EXPECT_THAT(shell(run), exits(2, {"another run is writing to", "pid " + std::to_string(pid_of("killed"))}));
  ::kill(pid_of("killed"), SIGKILL);
  killed.wait();
  fs::remove(path("hold"));
  EXPECT_THAT(shell(run), exits(0, {"1 passed"}));
  EXPECT_EQ(shell("ls -A out | grep -c twinproof-lock").out, "0\n");
}

TEST_F(NetworkLocks, AnotherMachinesLockHoldsUntilItHasExpired) {
  fs::remove(path("hold"));
  const std::string run = failing("NO_FLOCK_IN=/out/") + kRun;
  ASSERT_THAT(shell(run), exits(0));
  must("c='.twinproof-lock|elsewhere.1|1|2'; echo \"/other/mount/$c\" > \"$c\"; ln \"$c\" .twinproof-lock",
       "out");
  EXPECT_THAT(shell(run), exits(2, {"pid 1 on elsewhere"}));
  must("touch -d '1 minute ago' .twinproof-lock", "out");
  EXPECT_THAT(shell(run), exits(0));
}

TEST_F(NetworkLocks, TheStoreWorksWithoutFlockButADevicesLockNeedsIt) {
  tensors("A", {"data"});
  EXPECT_THAT(in("work", failing("NO_FLOCK_IN=/") + "twinproof bundle commit"), exits(0));
  EXPECT_THAT(shell(failing("NO_FLOCK_IN=/") + "twinproof lock card.lock -- true"),
              exits(2, {"no flock", "--lock-dir"}));
}

TEST_F(NetworkLocks, OnNfsOneWhoMayOnlyReadALockStillHoldsItAlone) {
  write("locks/card.lock", "");
  const std::string lock =
      failing("NFS_READER_OF=/card.lock") + "twinproof lock --lock-wait 0.2 card.lock -- ";
  auto reader = start("reader", program_of(lock) + "sh -c 'cd project; ./work'");
  ASSERT_TRUE(eventually([&] { return lines_in("began") == 1; }));
  EXPECT_TRUE(is_locked("card.lock"));
  EXPECT_THAT(shell(lock + "true"), exits(2, {"card.lock"}));
  fs::remove(path("hold"));
  EXPECT_THAT(reader.get(), exits(0));
  EXPECT_THAT(shell("flock locks/card.lock " + program_of(lock) + "true"), exits(2, {"card.lock"}));
  EXPECT_THAT(shell(lock + "true"), exits(0));
}

}  // namespace
}  // namespace twinproof::test
