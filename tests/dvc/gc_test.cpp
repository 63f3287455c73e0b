// `bundle gc`, on real git histories.
#include "support/repository.h"

namespace twinproof::test::store_gc {
namespace {

class Gc : public Repository {
 protected:
  /// Saves and pushes these bytes as A's one tensor, and then runs `git`.
  void version(const std::string& bytes, const std::string& git = "git add -A; git commit -qm next") const {
    tensors("A", {bytes});
    must("twinproof bundle commit -f -R .; twinproof bundle push --recursive .; " + git);
  }

  bool is_cached(const std::string& bytes) const { return exists(object("work/.dvc/cache", bytes)); }
};

TEST_F(Gc, ListsFirstAndSparesWhateverGitOrTheWorkspaceNames) {
  version("first");
  version("on a branch", "git checkout -qb side; git commit -qam side; git checkout -q -");
  version("amended away", "git commit -qam next; git reset -q --hard HEAD~");
  version("stashed", "git stash -q");
  version("never committed", "true");
  version("staged", "git add -A");
  version("in the workspace", "true");
  EXPECT_THAT(bundle("gc"), exits(0, {"(15 bytes)", "1 object, 0.0 MiB, would go with --delete"}));
  EXPECT_EQ(checked_objects("work/.dvc/cache"), 7U);
  EXPECT_THAT(bundle("gc --delete"), exits(0, {"1 object, 0.0 MiB, deleted"}));
  EXPECT_FALSE(is_cached("never committed"));
  EXPECT_EQ(checked_objects("work/.dvc/cache"), 6U);

  EXPECT_THAT(bundle("gc --keep sied --delete"), exits(2, {"sied"}));
  EXPECT_THAT(bundle("gc --keep side --delete"), exits(0, {"3 objects"}));
  for (const char* bytes : {"on a branch", "staged", "in the workspace"})
    EXPECT_TRUE(is_cached(bytes)) << bytes;
  EXPECT_EQ(checked_objects("remote"), 7U);
}

TEST_F(Gc, NothingInGitsSettingsHidesAPointer) {
  version("in a tagged tree", "git add -A; git tag tree $(git write-tree)");
  version("behind a graft");
  version("newest", "git commit -qam newest; git replace --graft HEAD; git reflog expire --expire=now --all");
  version("in another worktree", "git worktree add -q --detach ../other; cp A.tensors.dvc ../other/B.dvc");
  version("ignored", "mkdir skip; cp A.tensors.dvc skip; echo skip > .dvcignore");
  version("in a submodule",
          R"(git init -q sub; cp A.tensors.dvc sub/S.dvc; cd sub; git add -A; git commit -qm one;
    git rm -q S.dvc; git commit -qm two; cd ..; git add sub 2> /dev/null)");
  version("garbage", "git checkout -q A.tensors.dvc");
  environment["GIT_LITERAL_PATHSPECS"] = "1";
  EXPECT_THAT(bundle("gc --delete"), exits(0, {"(7 bytes)", "1 object"}));
  EXPECT_FALSE(is_cached("garbage"));
}

TEST_F(Gc, ARemoteKeepsRecentObjectsAndOtherFiles) {
  version("dropped", "true");
  version("kept");
  write("remote/files/md5/README", "");
  EXPECT_THAT(bundle("gc --cloud --delete"), exits(0, {"0 objects", "1 spared as recent"}));
  must("find remote -type f -exec touch -d '15 days ago' {} +", ".");
  EXPECT_THAT(bundle("gc -r storage --delete"), exits(0, {"1 object"}));
  EXPECT_TRUE(exists(object("remote", "kept")) && exists("remote/files/md5/README") && is_cached("dropped"));
  EXPECT_FALSE(exists(object("remote", "dropped")));
}

TEST_F(Gc, AFolderKeepsItsFilesAndALostListStopsIt) {
  write("work/data/one", "inside");
  write("work/data.dvc", "outs:\n- path: data\n  hash: md5\n");
  must(
      "twinproof bundle commit; twinproof bundle push; git add -A; git commit -qm one; git rm -q data.dvc; "
      "git commit -qm two");
  must("find .dvc/cache -name '*.dir' -delete");
  EXPECT_THAT(bundle("gc --delete"), exits(0, {"0 objects"})) << "the remote has the list";
  must("find remote -name '*.dir' -delete", ".");
  EXPECT_THAT(bundle("gc --delete"), exits(2, {"list of files is lost"}));
  EXPECT_TRUE(is_cached("inside"));
}

TEST_F(Gc, ItRefusesWhereOthersMayNameTheData) {
  version("first");
  version("second");
  must("git clone -q --depth 1 \"file://$PWD/work\" shallow; git clone -q work stale", ".");
  version("third");
  EXPECT_THAT(bundle("gc -c --older-than 0 --delete", "shallow"), exits(2, {"shallow"}));
  EXPECT_THAT(bundle("gc -c --older-than 0 --delete", "stale"), exits(2, {"lacks commits"}));
  EXPECT_THAT(in("stale", "git fetch -q; twinproof bundle gc -c --older-than 0 --delete"),
              exits(0, {"0 objects"}));
  configure("[cache]\ndir = ../../common\n");
  EXPECT_THAT(bundle("gc --delete"), exits(2, {"other repositories"}));
  EXPECT_EQ(checked_objects("remote"), 3U);
}

}  // namespace
}  // namespace twinproof::test::store_gc
