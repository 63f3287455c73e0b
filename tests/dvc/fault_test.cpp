// Whatever strikes a command, no file is left corrupt, and running it again finishes the job.
#include <fmt/format.h>

#include <csignal>
#include <random>

#include "base/staged_file.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

/// "work" has new data over committed data; "done" is the same after a commit, and "pushed" its remote.
class StoreFaults : public Repository {
 protected:
  StoreFaults() {
    tensors("A", {noise(300'000, 1), "unchanged"});
    write("work/d/one", "old one");
    write("work/d.dvc", "outs:\n- path: d\n");
    must("twinproof bundle commit; twinproof bundle push");
    clone();
    must("twinproof bundle pull", "clone");
    write("work/A.tensor0.bin", noise(300'000, 2));
    write("work/d/one", "new one");
    write("work/d/s/two", noise(150'000, 3));
    tensors("b/B", {noise(150'000, 4), "small"});
    must(
        "cp -a work done; cp -a remote before; cd done; twinproof bundle commit; twinproof bundle push; cd "
        "..;"
        "mv remote pushed; mv before remote; cd done; git add -A; git commit -qm new; cd ../clone; git pull "
        "-q ../done",
        ".");
  }

  /// Copies the state from which `command` starts into `folder`: repository/ and remote/.
  static std::string preparing(const std::string& command, const std::string& folder) {
    const char* repository = command == "commit" ? "work" : command == "push" ? "done" : "clone";
    return fmt::format("mkdir -p {0}; rm -rf {0}/*; cp -a {1} {0}/repository; cp -a {2} {0}/remote;", folder,
                       repository, command == "pull" ? "pushed" : "remote");
  }

  /// Each file is as it was or as it will be, and no pointer names what the cache lacks.
  void expect_sound(const std::string& command, const std::string& folder) const {
    checked_objects(folder + "/remote");
    checked_objects(folder + "/repository/.dvc/cache");
    Files before = files_in(command == "pull" ? "clone" : "work", "");
    Files after = files_in("done", "");
    const Files now = files_in(folder + "/repository", "");
    for (const auto& [name, bytes] : before) EXPECT_TRUE(now.contains(name)) << name;
    for (const auto& [name, bytes] : now) {
      if (base::StagedFile::is_leftover(name)) continue;
      EXPECT_TRUE(!bytes.empty() && (bytes == before[name] || bytes == after[name])) << name;
      if (command == "commit" && name.ends_with(".dvc") && bytes != before[name]) {
        EXPECT_THAT(bundle("status " + name, folder + "/repository"), exits(0));
      }
    }
  }

  void expect_finished(const std::string& command, const std::string& folder) const {
    EXPECT_TRUE(files_in(folder + "/repository", "") == files_in("done", ""));
    EXPECT_EQ(checked_objects(folder + "/repository/.dvc/cache"), checked_objects("done/.dvc/cache"));
    EXPECT_EQ(checked_objects(folder + "/remote"),
              checked_objects(command == "commit" ? "remote" : "pushed"));
  }

  /// At seeded random calls, on a file system with O_TMPFILE and on one without.
  void strike(const std::string& command, const std::string& fault,
              const testing::Matcher<const Ran&>& ending, int rounds) const {
    std::mt19937 random(20261225);
    for (const char* system : {"NO_TMPFILE=0", "NO_TMPFILE=1"}) {
      const auto run_with = [&](const std::string& setting) {
        return in(".", fmt::format("{} cd try/repository; {} twinproof bundle {} --jobs 1",
                                   preparing(command, "try"), failing(setting + " " + system), command));
      };
      // The last five calls may only save the known hashes, which a command can do without.
      const int calls = calls_of(run_with("")) - 5;
      ASSERT_GT(calls, rounds);
      for (int round = 0; round < rounds; ++round) {
        const std::string setting =
            fmt::format("{}={}", fault, 1 + (round * calls + random() % calls) / rounds);
        SCOPED_TRACE(fmt::format("{} {} {}", setting, system, command));
        EXPECT_THAT(run_with(setting), ending);
        expect_sound(command, "try");
        EXPECT_THAT(bundle(command, "try/repository"), exits(0));
        expect_finished(command, "try");
      }
    }
  }
};

class StoreFaultIn : public StoreFaults, public testing::WithParamInterface<std::string> {};

TEST_P(StoreFaultIn, Sigkill) { strike(GetParam(), "KILL_AT", exits(-SIGKILL), kIsSanitized ? 2 : 10); }

TEST_P(StoreFaultIn, NoSpaceFromAnyCallOn) {
  strike(GetParam(), "FULL_FROM", exits(2, {"No space left on device"}), kIsSanitized ? 1 : 5);
}

TEST_P(StoreFaultIn, ADiskThatReallyFills) {
  NEEDS(shell("unshare -Urm mount -t tmpfs none locks").code == 0,
        "mounting a small disk needs user namespaces");
  script("fill",
         fmt::format("mkdir disk; mount -t tmpfs -o size=8m none disk; {1}\n"
                     "head -c 9M /dev/zero > disk/filler 2> /dev/null; truncate -s -200K disk/filler\n"
                     "(cd disk/repository; twinproof bundle {0}); echo \"when full: $?\"\n"
                     "rm disk/filler; cp -a disk full\n"
                     "(cd disk/repository; twinproof bundle {0}) && cp -a disk freed",
                     GetParam(), preparing(GetParam(), "disk")));
  ASSERT_THAT(shell("unshare -Urm ./fill"), exits(0, {"No space left on device", "when full: 2"}));
  expect_sound(GetParam(), "full");
  expect_finished(GetParam(), "freed");
}

TEST_P(StoreFaultIn, TwoClientsInOneRepository) {
  for (int round = 0; round < (kIsSanitized ? 1 : 4); ++round) {
    must(fmt::format("{1} cd try/repository; twinproof bundle {0} & twinproof bundle {0}; wait $!",
                     GetParam(), preparing(GetParam(), "try")),
         ".");
    expect_finished(GetParam(), "try");
  }
}

INSTANTIATE_TEST_SUITE_P(Command, StoreFaultIn, testing::Values("commit", "push", "pull"),
                         [](const auto& tried) { return tried.param; });

TEST_F(StoreFaults, TwoClonesPushWhileAThirdPulls) {
  must(
      "cp -a done other; (cd done; twinproof bundle push) & one=$!; (cd other; twinproof bundle push) & "
      "two=$!;"
      "cd clone; twinproof bundle pull || [ $? = 1 ]; wait $one; wait $two; twinproof bundle pull",
      ".");
  EXPECT_TRUE(files_in("remote", "") == files_in("pushed", ""));
  EXPECT_TRUE(files_in("clone", "") == files_in("done", ""));
}

TEST_F(StoreFaults, CommitWaitsForTheLockThatDvcTakes) {
  std::optional lock = base::FileLock::acquire(path("work/.dvc/tmp/lock"), base::FileLock::Mode::kExclusive,
                                               "", [] { return true; });
  std::future<Ran> commit = start("commit", "twinproof bundle commit work 2> said");
  EXPECT_TRUE(eventually([&] { return lines_in("said") == 1; }));
  EXPECT_THAT(read("said"), testing::HasSubstr("waiting for the repository's lock"));
  EXPECT_FALSE(exists(object("work/.dvc/cache", "small")));
  lock.reset();
  EXPECT_THAT(commit.get(), exits(0, {"3 pointers rewritten"}));
}

}  // namespace
}  // namespace twinproof::test
