// Sharing a repository with the real dvc.
#include "kit/dvc/format/md5.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

class RealDvc : public Repository {
 protected:
  void SetUp() override {
    NEEDS(fs::exists(test_tool("store", "dvc")), "run tools/install_test_tools.sh store");
    fs::create_directory(path("bin"));
    fs::create_symlink(test_tool("store", "dvc"), path("bin/dvc"));
  }

  /// Every kind of output, in pointers as people write them.
  void write_every_kind() const {
    must("twinproof bundle init ../second -r golden");
    tensors("quick/A", {noise(200, 1), "", "twice", "twice"});
    tensors("quick/B", {"pinned"}, "remote: golden");
    script("work/tool", "true");
    write("work/é #1.bin", "odd name");
    write("work/notes.dvc",
          "# why\ndesc: as it was\nouts:\n  - path: \"tool\"  # runs\n    desc: a script\n  - size: 12345 # "
          "stale\n    "
          "path: 'é #1.bin'\n"
          "    meta:\n      by: us # all\nmeta:\n  list:\n  - 1\n");
    for (const char* name : {"Z.bin", "b.bin", "s.bin", "s/x", "s/é a.bin", "s/😀"})
      write("work/folder/" + std::string(name), name);
    write("work/folder.dvc", "outs:\n- path: folder\n");
  }

  /// Two outputs as dvc 2 left them, with their objects in a cache or a remote.
  void write_legacy(const std::string& store) const {
    const std::string text = "one\r\ntwo\r\n";
    const std::string binary("\0\r\n", 3);
    write("work/old.txt", text);
    write("work/old.bin", binary);
    write(store + "/" + dvc::md5_of("one\ntwo\n").insert(2, "/"), text);
    write(store + "/" + dvc::md5_of(binary).insert(2, "/"), binary);
    write("work/old.dvc", "outs:\n- md5: " + dvc::md5_of("one\ntwo\n") +
                              "\n  size: 10\n  path: old.txt\n- md5: " + dvc::md5_of(binary) +
                              "\n  size: 3\n  path: old.bin\n");
    write("work/.gitignore", "/old.txt\n/old.bin\n");
  }

  void expect_clone_is_whole() const {
    EXPECT_EQ(files_in("clone", ""), files_in("work", ""));
    EXPECT_THAT(in("clone", "./tool && dvc status -q && twinproof bundle status --cloud"), exits(0));
    EXPECT_EQ(must("git status --porcelain", "clone"), "");
  }
};

TEST_F(RealDvc, PullsWhatWePushed) {
  write_every_kind();
  write_legacy("work/.dvc/cache");
  must("twinproof bundle commit; twinproof bundle push");
  EXPECT_THAT(in("work", "dvc status && dvc status -c"), exits(0, {"up to date", "in sync"}));
  clone();
  must("dvc pull", "clone");
  expect_clone_is_whole();
}

TEST_F(RealDvc, PushesWhatWePull) {
  write_every_kind();
  write_legacy("work/.dvc/cache");
  must("dvc commit -f; dvc push");
  EXPECT_THAT(bundle("commit"), exits(0, {"0 pointers rewritten"}));
  EXPECT_THAT(bundle("push"), exits(0, {"0 objects pushed"}));
  clone();
  must("twinproof bundle pull", "clone");
  expect_clone_is_whole();
}

TEST_F(RealDvc, WritesTheSameBytesIntoPointersAndCache) {
  write_every_kind();
  write_legacy("work/.dvc/cache");
  must("cp -a work theirs", ".");
  for (const char* change :
       {"true",
        "echo more | tee -a old.bin quick/A.tensor1.bin folder/s/x; chmod -x tool; chmod +x quick/B*bin"}) {
    must(std::string(change) + "; twinproof bundle commit");
    must(std::string(change) + "; dvc commit -f", "theirs");
    EXPECT_EQ(files_in("work", ".dvc"), files_in("theirs", ".dvc"));
    EXPECT_TRUE(files_in("work/.dvc/cache/files", "") == files_in("theirs/.dvc/cache/files", ""));
    EXPECT_EQ(must("git status --porcelain -uall"), must("git status --porcelain -uall", "theirs"));
  }
}

TEST_F(RealDvc, PassesOverTheSameThingsInAFolder) {
  for (const char* name : {"folder/a", "folder/.hg/b", "folder/c/.hg", "linked/d"})
    write("work/" + std::string(name), name);
  must("ln -s ../linked folder/link; dvc add -q folder");
  const std::string pointer = read("work/folder.dvc");
  EXPECT_THAT(in("work", "twinproof bundle push && twinproof bundle status"), exits(0));
  EXPECT_THAT(in("work", "twinproof bundle commit && twinproof bundle pull --force"), exits(0));
  EXPECT_EQ(read("work/folder.dvc"), pointer);
  EXPECT_TRUE(exists("work/folder/link/d") && exists("work/folder/.hg/b"));
}

TEST_F(RealDvc, SharesTheLockThatIsAHardLink) {
  configure("[core]\nhardlink_lock = true\n", "work/.dvc/config.local");
  tensors("A", {"data"});
  must("twinproof bundle commit; twinproof bundle push; twinproof bundle pull");
  EXPECT_FALSE(exists("work/.dvc/tmp/lock"));

  // A credential_process runs while we hold the lock.
  write("home/.aws/config", "[default]\ncredential_process = sh -c 'dvc status 2> ../said; kill -9 $PPID'\n");
  configure("['remote \"s3\"']\nurl = s3://bucket\nendpointurl = http://127.0.0.1:1\n",
            "work/.dvc/config.local");
  in("work", "rm -r .dvc/cache A.tensor0.bin; twinproof bundle pull -r s3");
  EXPECT_THAT(read("said"), testing::HasSubstr("Unable to acquire lock"));
  EXPECT_THAT(in("work", "touch -c -d '1 minute ago' .dvc/tmp/lock; dvc status"), exits(0))
      << "once it expired";

  write("hold.py", R"(import dvc.repo, os, time
with dvc.repo.Repo('work').lock:
    open('held', 'w').close()
    while os.path.exists('held'): time.sleep(0.05)
)");
  auto holder = start("holder", "'" + test_tool("store", "python").string() + "' hold.py");
  ASSERT_TRUE(eventually([&] { return exists("held"); }));
  auto ours = start("ours", "twinproof bundle pull work 2> waiting");
  EXPECT_TRUE(eventually(
      [&] { return exists("waiting") && read("waiting").find("another program") != std::string::npos; }));
  fs::remove(path("held"));
  EXPECT_THAT(holder.get(), exits(0));
  EXPECT_THAT(ours.get(), exits(0));
}

}  // namespace
}  // namespace twinproof::test
