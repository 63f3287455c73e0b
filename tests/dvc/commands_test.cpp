// commit, status, push and pull, with folders as remotes.
#include <fmt/format.h>

#include "cli/bundle/store_report.h"
#include "kit/dvc/format/md5.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Store : public Repository {
 protected:
  void publish() const {
    must("twinproof bundle commit; twinproof bundle push");
    clone();
  }
};

TEST_F(Store, DataGoesFromOneCloneToAnotherAndNeverIntoGit) {
  tensors("quick/A/A", {"one", "", "one", noise(300'000, 1)});
  EXPECT_THAT(bundle("commit", "work/quick"),
              exits(0, {"1 pointer rewritten", "git add -- A/.gitignore A/A.tensors.dvc"}));
  EXPECT_THAT(bundle("status --cloud"), exits(1, {"A.tensor3.bin: not pushed"}));
  EXPECT_THAT(bundle("push"), exits(0, {"3 objects pushed"}));
  EXPECT_THAT(bundle("push"), exits(0, {"0 objects pushed, 3 there already"}));
  EXPECT_EQ(checked_objects("remote"), 3);
  clone();
  EXPECT_THAT(files_in("clone"), testing::IsEmpty());
  EXPECT_THAT(bundle("status", "clone"), exits(1, {"A.tensor0.bin: not pulled"}));
  EXPECT_THAT(bundle("pull", "clone/quick/A"), exits(0, {"3 objects fetched, 4 files written"}));
  EXPECT_EQ(files_in("clone"), files_in("work"));
  EXPECT_THAT(bundle("pull", "clone"), exits(0, {"0 files written, 4 up to date"}));
  EXPECT_THAT(bundle("status --cloud", "clone"), exits(0));
  EXPECT_EQ(must("git status --porcelain", "clone"), "");
  EXPECT_EQ(fs::status(path(object("remote", "one"))).permissions() & fs::perms::owner_write,
            fs::perms::none);
}

TEST_F(Store, APathOrATierLimitsACommand) {
  for (const char* stem :
       {"t/quick/A", "t/standard/B", "t/full/C", "t/other/D", "integration-test-bundles/full/quick/E"})
    tensors(stem, {stem, std::string(stem) + "!"});
  publish();
  const auto pulled_by = [&](const std::string& arguments) {
    must("git clean -qfdx; twinproof bundle pull " + arguments, "clone");
    std::string letters;
    for (const auto& [name, bytes] : files_in("clone")) letters += fs::path(name).filename().native()[0];
    return letters;
  };
  EXPECT_EQ(pulled_by("--tier quick"), "AA");
  EXPECT_EQ(pulled_by("--tier standard"), "AABB");
  EXPECT_EQ(pulled_by("t --tier full"), "CCAABB");
  EXPECT_EQ(pulled_by("t/other/ t/full/C.tensors.dvc"), "CCDD");
  EXPECT_EQ(pulled_by("t/standard/B.tensor1.bin"), "B");
  EXPECT_THAT(bundle("pull --tier quik"), exits(2, {"unknown tier 'quik'", "quick"}));
  EXPECT_THAT(bundle("pull t/nothing"), exits(2, {"t/nothing is no pointer and no folder"}));
  EXPECT_THAT(bundle("pull t ../clone"), exits(2, {"is not in the repository"}));
  EXPECT_THAT(bundle("pull", "home"), exits(2, {"no .dvc/", "bundle init"}));
}

TEST_F(Store, OneBarePullFetchesFromEveryRemote) {
  must("twinproof bundle init ../second -r Golden");
  tensors("A", {"usual"});
  tensors("B", {"pinned"}, "remote: golden");
  must("twinproof bundle commit");
  EXPECT_THAT(bundle("push -r storage"),
              exits(0, {"B.tensor0.bin: skipped: it is pinned to the remote 'golden'"}));
  EXPECT_THAT(bundle("status --cloud"), exits(1, {"B.tensor0.bin: not pushed: the remote 'golden'"}));
  publish();
  EXPECT_TRUE(exists(object("second", "pinned")));
  EXPECT_EQ(checked_objects("remote") + checked_objects("second"), 2);
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_EQ(files_in("clone"), files_in("work"));
  EXPECT_THAT(bundle("push -r golden"),
              exits(0, {"1 output with no pin: a pull without -r looks in the remote 'storage'"}));
  EXPECT_THAT(bundle("push -r goldn"), exits(2, {"no remote 'goldn'", "golden"}));
}

TEST_F(Store, LaterSettingsWinKeyByKeyHoweverTheyWereSaved) {
  tensors("A", {"a"});
  must("mkdir users local", ".");
  configure("['remote \"mine\"']\nurl = ../../users\n", "home/dvc/config");
  configure("\xEF\xBB\xBF[core]\r\n\tremote = 'Mine' # for now\r\n[cache]\r\ndir = \"../../big disk\"",
            "work/.dvc/config.local");
  publish();
  EXPECT_TRUE(exists(object("users", "a")) && exists(object("big disk", "a")));
  configure("\n[remote \"MINE\"]\nurl = ../../local # here\n", "work/.dvc/config.local");
  must("twinproof bundle push");
  EXPECT_TRUE(exists(object("local", "a")));
  EXPECT_EQ(checked_objects("remote"), 0);
  configure("secret_access_key hunter2\n", "work/.dvc/config.local");
  const Ran broken = bundle("push");
  EXPECT_THAT(broken, exits(2, {"config.local: line 7"}));
  EXPECT_THAT(broken.error, Not(HasSubstr("hunter2")));
}

TEST_F(Store, PushFailsWhileDataIsNotCommitted) {
  tensors("A", {"old"});
  EXPECT_THAT(bundle("push"), exits(1, {"A.tensor0.bin: not committed"}));
  publish();
  write("work/A.tensor0.bin", "new");
  EXPECT_THAT(bundle("push"), exits(1, {"A.tensor0.bin: modified"}));
  must("twinproof bundle commit");
  write("work/A.tensor1.bin", "in no pointer");
  for (const char* command : {"status", "commit", "push", "push A.tensors.dvc"})
    EXPECT_THAT(bundle(command), exits(1, {"A.tensor1.bin: in no pointer"})) << command;
}

TEST_F(Store, PushAsksTheRemoteAndFailsIfNobodyHasTheData) {
  tensors("A", {"a", "b"});
  publish();
  must("rm -r ../remote/files .dvc/cache A.tensor1.bin");
  EXPECT_THAT(bundle("push"), exits(1, {"A.tensor1.bin: missing", "1 object pushed"}));
  EXPECT_THAT(bundle("status -c"), exits(1, {"A.tensor1.bin: missing", "A.tensor0.bin: not in the cache"}));
  EXPECT_THAT(bundle("pull", "clone"), exits(1, {"A.tensor1.bin: missing"}));
  EXPECT_EQ(files_in("clone"), (Files{{"A.tensor0.bin", "a"}}));
  fs::remove_all(path("remote"));
  EXPECT_THAT(bundle("pull", "clone"), exits(2, {"is it mounted?"}));
}

TEST_F(Store, PushNeitherMakesARemoteNorFillsAnEmptyMountPoint) {
  tensors("A", {"a"});
  publish();
  fs::rename(path("remote"), path("disk"));
  for (const char* command : {"push", "push --force", "status -c"})
    EXPECT_THAT(bundle(command), exits(2, {"is not there; is it mounted?"})) << command;
  EXPECT_TRUE(fs::create_directory(path("remote")));
  EXPECT_THAT(bundle("push"), exits(2, {"is empty", "is it mounted?"}));
  EXPECT_TRUE(fs::is_empty(path("remote")));
  fs::create_directory(path("remote/files"));
  EXPECT_THAT(bundle("push"), exits(0, {"1 object pushed"}));
}

TEST_F(Store, AMistypedUrlShowsNoPassword) {
  tensors("A", {"a"});
  must("twinproof bundle commit");
  for (const std::string url : {"ana:hunter2@host:/data", "https:/ana:hunter2@host", "ana:hunter2@s3://b",
                                "ssh://ana:hunter2@host"}) {
    write("work/.dvc/config.local", "['remote \"storage\"']\nurl = " + url);
    const Ran ran = bundle("push");
    EXPECT_THAT(ran, exits(2, {"s3://, http://"}));
    EXPECT_THAT(ran.out + ran.error, Not(HasSubstr("hunter2")));
  }
}

TEST_F(Store, AGroupsCacheAndRemoteStayTheGroupsUnderAnyUmask) {
  configure("[cache]\ndir = ../../team\nshared = group\n");
  tensors("A", {"a"});
  must("chmod 2770 ../remote; umask 077; twinproof bundle commit; twinproof bundle push");
  const auto modes = [&](const std::string& folder) {
    return must("find " + folder + " -printf '%m\\n' | sort -u | xargs", ".");
  };
  EXPECT_EQ(modes("team"), "2775 444\n");
  EXPECT_EQ(modes("remote"), "2770 440\n");
  must("rm -r ../remote/files; chmod 00755 ../remote; umask 077; twinproof bundle push");
  EXPECT_EQ(modes("remote/files"), "400 700\n") << "a folder that is not a group's follows the umask";
}

TEST_F(Store, PullChangesNoModeThroughALinkIntoTheCache) {
  tensors("A", {"a"});
  must("chmod +x A.tensor0.bin; twinproof bundle commit");
  const std::string cached = object(".dvc/cache", "a");
  for (const std::string link : {"ln -sf ", "ln -f "}) {
    must(link + cached + " A.tensor0.bin; twinproof bundle pull; test -x A.tensor0.bin");
    EXPECT_EQ(fs::status(path("work/" + cached)).permissions() & fs::perms::owner_exec, fs::perms::none)
        << link;
  }
}

TEST_F(Store, ADamagedObjectNeverLandsAndPushMendsIt) {
  tensors("A", {"truncated", "flipped", "sound"});
  publish();
  damage("remote", "truncated", "trunc");
  damage("remote", "flipped", "flopped");
  EXPECT_THAT(bundle("pull", "clone"), exits(1, {"A.tensor0.bin: damaged", "A.tensor1.bin: damaged"}));
  EXPECT_EQ(files_in("clone"), (Files{{"A.tensor2.bin", "sound"}}));
  EXPECT_EQ(checked_objects("clone/.dvc/cache"), 1);
  EXPECT_THAT(bundle("status -c"),
              exits(1, {"A.tensor0.bin: not pushed",
                        "A.tensor1.bin: not pushed: the remote 'storage' has a damaged"}));
  EXPECT_THAT(bundle("push"), exits(0, {"2 objects pushed", "A.tensor1.bin: repaired"}));
  // In place, and with the size and the time that the object had.
  must("o=" + object("remote", "sound") +
           "; touch -r $o then; sleep 0.02; chmod u+w $o; printf x 1<>$o; touch -r then $o",
       ".");
  EXPECT_THAT(bundle("push"), exits(0, {"1 object pushed", "A.tensor2.bin: repaired"}));
  EXPECT_EQ(checked_objects("remote"), 3);
  EXPECT_THAT(bundle("push --force"), exits(0, {"3 objects pushed"}));
  EXPECT_THAT(bundle("pull", "clone"), exits(0));
  EXPECT_EQ(files_in("clone"), files_in("work"));
}

TEST_F(Store, ADamagedCacheIsNeitherPushedNorCheckedOutNorTrustedByCommit) {
  tensors("A", {"right"});
  must("twinproof bundle commit");
  damage("work/.dvc/cache", "right", "wrong");
  EXPECT_THAT(bundle("status"), exits(1, {"not in the cache"}));
  EXPECT_THAT(bundle("push"), exits(0));
  EXPECT_EQ(read(object("remote", "right")), "right");
  must("twinproof bundle commit");
  EXPECT_EQ(checked_objects("work/.dvc/cache"), 1);
  damage("work/.dvc/cache", "right", "wrong");
  must("rm A.tensor0.bin; twinproof bundle pull");
  EXPECT_EQ(read("work/A.tensor0.bin"), "right");
}

TEST_F(Store, PullKeepsUnsavedChangesUnlessForced) {
  tensors("A", {"aaa", "bbb"});
  publish();
  // At once, in place, and with the size and the time that the file had.
  EXPECT_THAT(
      in("clone",
         "twinproof bundle pull; touch -r A.tensor0.bin ../then; printf xxx 1<>A.tensor0.bin; sleep 0.02;"
         "touch -r ../then A.tensor0.bin; printf yyy 1<>A.tensor1.bin; twinproof bundle pull"),
      exits(1, {"A.tensor0.bin: unsaved changes", "A.tensor1.bin: unsaved changes"}));
  EXPECT_EQ(read("clone/A.tensor0.bin"), "xxx");
  EXPECT_THAT(bundle("pull --force", "clone"), exits(0));
  EXPECT_EQ(files_in("clone"), files_in("work"));
}

TEST_F(Store, AfterGitRevertPullRestoresTheOldData) {
  tensors("A", {"old"});
  publish();
  write("work/A.tensor0.bin", "new");
  publish();
  must("twinproof bundle pull; git revert --no-edit HEAD; twinproof bundle pull", "clone");
  EXPECT_EQ(read("clone/A.tensor0.bin"), "old");
  EXPECT_EQ(read(object("clone/.dvc/cache", "new")), "new");
}

TEST_F(Store, APointerIsRewrittenWholeOrNotAtAll) {
  tensors("A", {"a", "b"});
  publish();
  must("echo new > A.tensor0.bin; rm A.tensor1.bin");
  EXPECT_THAT(bundle("commit"), exits(1, {"A.tensor1.bin: absent", "0 pointers rewritten"}));
  EXPECT_EQ(must("git status --porcelain"), "");
}

TEST_F(Store, DataThatGitTracksIsFound) {
  tensors("A", {"a"});
  write("work/B.tensor0.bin", "b");
  must("twinproof bundle commit A.tensors.dvc; git add -f A.tensor0.bin B.tensor0.bin");
  EXPECT_THAT(bundle("status"), exits(1, {"A.tensor0.bin: tracked by git as well",
                                          "B.tensor0.bin: tracked by git, and in no pointer"}));
  EXPECT_THAT(bundle("commit"), exits(1, {"A.tensor0.bin: tracked by git as well"}));
}

TEST_F(Store, APointerCannotReachOutsideTheWorkspace) {
  tensors("A", {"payload"});
  publish();
  write("outside/secret", "secret");
  must("ln -s ../outside link; ln -s ../outside/secret file-link");
  const std::string md5 = "  md5: " + dvc::md5_of("payload") + "\n  hash: md5\n";
  for (const std::string& start :
       Words{"outs:\n- path: ../outside/secret\n", "outs:\n- path: " + path("outside/secret").string() + "\n",
             "outs:\n- path: link/secret\n", "outs:\n- path: link/new/secret\n", "outs:\n- path: file-link\n",
             "wdir: ../outside\nouts:\n- path: secret\n", "outs:\n- path: .git/config\n",
             "outs:\n- path: .dvc/config\n"}) {
    write("work/bad.dvc", start + md5);
    for (const char* command : {"pull --force", "commit", "push"})
      EXPECT_THAT(bundle(command), exits(2, {"bad.dvc: ", "outside the repository's workspace"}))
          << start << command;
  }
  const std::string listing =
      fmt::format(R"([{{"md5": "{}", "relpath": "../../outside/secret"}}])", dvc::md5_of("payload"));
  write(object("remote", listing) + ".dir", listing);
  write("work/bad.dvc", "outs:\n- path: d\n  hash: md5\n  md5: " + dvc::md5_of(listing) + ".dir\n");
  EXPECT_THAT(bundle("pull --force"), exits(2, {"no path inside the folder"}));
  EXPECT_EQ(files_in("outside", ""), (Files{{"secret", "secret"}}));
  EXPECT_FALSE(exists(object("work/.dvc/cache", "secret")));
}

TEST_F(Store, ABrokenPointerDoesNotStopTheOthers) {
  tensors("a/A", {"a"});
  tensors("b/B", {"b"}, "remote: nowhere");
  write("work/c/bad.dvc", "outs:\n  - path: x\n  md5: y\n");
  write("work/d/one.dvc", "outs:\n- path: twice\n");
  write("work/d/two.dvc", "outs:\n- path: twice\n");
  EXPECT_THAT(bundle("commit"), exits(2, {"bad.dvc: line 3", "2 pointers rewritten", "twice: both "}));
  EXPECT_THAT(bundle("push"), exits(2, {"bad.dvc: line 3", "no remote 'nowhere'", "1 object pushed"}));
  clone();
  EXPECT_THAT(bundle("pull", "clone"), exits(2, {"bad.dvc: line 3"}));
  EXPECT_EQ(files_in("clone"), (Files{{"a/A.tensor0.bin", "a"}}));
  EXPECT_THAT(bundle("status a", "clone"), exits(0));
}

TEST_F(Store, AFolderFollowsItsListingButKeepsWhatIsUnsaved) {
  write("work/d/kept", "kept");
  write("work/d/s/dropped", "dropped");
  write("work/d.dvc", "outs:\n- path: d\n");
  publish();
  must("twinproof bundle pull; echo mine > d/mine", "clone");
  must("rm -r d/s; twinproof bundle commit; twinproof bundle push; cp d.dvc ../clone");
  EXPECT_THAT(bundle("pull", "clone"), exits(1, {"d/s/dropped: deleted", "d/mine: unsaved changes"}));
  EXPECT_EQ(files_in("clone/d", ""), (Files{{"kept", "kept"}, {"mine", "mine\n"}}));
}

TEST_F(Store, AListingIsNotPushedWithoutItsFiles) {
  write("work/d/lost", "lost");
  write("work/d.dvc", "outs:\n- path: d\n");
  must("twinproof bundle commit; rm -r d " + object(".dvc/cache", "lost"));
  EXPECT_THAT(bundle("push"), exits(1, {"d/lost: missing"}));
  EXPECT_EQ(checked_objects("remote"), 0);
}

TEST_F(Store, AnOutputThatIsNotToBePushedStaysHere) {
  tensors("A", {"private"}, "push: false");
  must("twinproof bundle commit");
  EXPECT_THAT(bundle("push"), exits(0, {"'push: false'"}));
  EXPECT_EQ(checked_objects("remote"), 0);
}

TEST_F(Store, UpstreamsPointersChangeByNoByte) {
  NEEDS_TEST_DATA();
  must(fmt::format("cp -r --no-preserve=mode '{}' golden; echo '*.bin' > .gitignore",
                   (test_data() / "bundles/golden").string()));
  const Files before = files_in("work", "");
  must("twinproof bundle init ../second -r golden-data");
  EXPECT_THAT(bundle("commit"), exits(0, {"0 pointers rewritten"}));
  publish();
  must("twinproof bundle pull", "clone");
  EXPECT_TRUE(files_in("clone", "") == before);
}

TEST_F(Store, InitNeedsGitAndKeepsARemoteThatExists) {
  EXPECT_THAT(bundle("init x", "home"), exits(2, {"git init"}));
  const std::string config = read("work/.dvc/config");
  EXPECT_EQ(config, "[core]\n    remote = storage\n['remote \"storage\"']\n    url = ../../remote\n");
  EXPECT_THAT(bundle("init ../remote"), exits(0));
  EXPECT_THAT(bundle("init ../other"), exits(2, {"exists with another url"}));
  must("git init -q --template= inner; cd inner; twinproof bundle init ../../second -r second");
  EXPECT_THAT(read("work/inner/.dvc/config"), HasSubstr("remote = second"));
  EXPECT_EQ(read("work/.dvc/config"), config);
}

TEST(TransferLine, ShowsFilesBytesAndSpeed) {
  EXPECT_EQ(cli::transfer_line({12, 48, 3 << 20}, 2), "[#####...............] 12/48, 3.0 MiB, 1.5 MiB/s");
}

}  // namespace
}  // namespace twinproof::test
