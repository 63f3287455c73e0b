// Whose folder --out is, and what may be removed from it.
#include "kit/report/result_folder.h"

#include <fmt/format.h>

#include "kit/report/entry_folder.h"
#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::test {
namespace {

using report::ResultFolder;

class OutFolder : public Sandbox {
 protected:
  void SetUp() override { row("name = 's'\nreference = 'echo 1'\ntwin = 'expr 1'"); }

  /// Every name under a folder, with its type, size and time.
  std::string state_of(const std::string& folder) const {
    return shell(fmt::format("find {} -printf '%p %y %s %T@\\n' | sort", folder)).out;
  }

  void copy_release_folder(const std::string& name) const {
    fs::remove_all(path("out"));
    fs::copy(source_folder() / "tests/data/version1" / name, path("out"), fs::copy_options::recursive);
  }
};

TEST_F(OutFolder, OneWithOthersFilesIsRefusedUntouched) {
  for (const std::string name :
       {"main.c", "results.json", "summary.md", "summary.tsv", "report.html", "host.txt", "junit.xml",
        "twinproof.tag", ".lock", ".scratch/notes", ".slurm/job.sh", "R/cpu/log.txt", "R/cpu/result.json"}) {
    fs::remove_all(path("out"));
    write("out/" + name, R"({"version": 1, "entries": []})");
    const std::string before = state_of("out");
    EXPECT_FALSE(ResultFolder::is_ours(path("out"))) << name;
    EXPECT_THAT(run(), exits(2, {"is no result folder: it holds " + name.substr(0, name.find('/'))}));
    run("--dry-run");
    EXPECT_EQ(state_of("out"), before);
  }
}

TEST_F(OutFolder, ACopyOfOurResultsDoesNotMakeASourceFolderOurs) {
  ASSERT_THAT(run(), exits(0));
  write("src/main.c", "int main;");
  fs::copy(path("out/results.json"), path("src"));
  EXPECT_FALSE(ResultFolder::is_ours(path("src")));
  EXPECT_THAT(twinproof("run --out src"), exits(2, {"it holds main.c"}));
}

TEST_F(OutFolder, ThoseOfTheFirstReleaseAreOursFinishedOrNot) {
  for (const char* name : {"results", "verdicts/results", "verdicts/shard-2"}) {
    copy_release_folder(name);
    write("out/notes.txt", "mine");
    EXPECT_TRUE(ResultFolder::is_ours(path("out"))) << name;
    EXPECT_THAT(run(), exits(0)) << name;
    EXPECT_EQ(read("out/notes.txt"), "mine");
  }
  for (const char* kill :
       {"rm results.json", "rm results.json */*/result.json; touch .lock notes; mkdir .scratch",
        "rm -r *; touch .lock; mkdir .scratch"}) {
    copy_release_folder("results");
    ASSERT_THAT(shell(fmt::format("cd out && {}", kill)), exits(0));
    EXPECT_THAT(run(), exits(0)) << kill;
  }
}

TEST_F(OutFolder, WhatAUserAddsLaterStays) {
  ASSERT_THAT(shell("mkdir out && twinproof run --out out > out/log"), exits(0));
  const Words names = {"notes.txt", "R/notes.txt", "R/cpu/notes.txt", ".slurm/1/notes.txt"};
  for (const std::string& name : names) write("out/" + name, "mine");
  EXPECT_THAT(shell("rm out/.lock; twinproof run --out out >> out/log"), exits(0));
  for (const std::string& name : names) EXPECT_EQ(read("out/" + name), "mine");
  EXPECT_EQ(shell("grep -c '1 passed' out/log").out, "2\n");

  write("out/summary.md", "mine");
  EXPECT_THAT(run(), exits(2, {"did not write", "summary.md"}));
  EXPECT_EQ(read("out/summary.md"), "mine");
  EXPECT_TRUE(exists("out/results.json"));
}

TEST_F(OutFolder, ALaterVersionIsLeftAlone) {
  write("out/twinproof.tag", "twinproof result folder, version 2\n");
  EXPECT_THAT(run(), exits(2, {"of version 2"}));
}

TEST_F(OutFolder, ADryRunKeepsTheReportsOfAnUploadedRun) {
  copy_release_folder("results");
  const std::string before = state_of("out");
  EXPECT_THAT(run("--dry-run"), exits(0));
  EXPECT_EQ(state_of("out"), before);
}

TEST_F(OutFolder, ClearingOrCopyingAnEntryRemovesOnlyOurFiles) {
  ASSERT_THAT(run(), exits(0));
  ASSERT_THAT(twinproof("run --out other"), exits(0));
  for (const char* name :
       {"notes.txt", "s-cpu-again.json", "graph.json", "inputs/tensor3.bin", "inputs/mine.bin"})
    write(fmt::format("out/R/cpu/{}", name), "first");
  report::clear_entry_folder(path("out"), "R/cpu");
  EXPECT_EQ(shell("find out/R -type f | sort").out, "out/R/cpu/inputs/mine.bin\nout/R/cpu/notes.txt\n");
  write("other/R/cpu/notes.txt", "second");
  for (int i = 0; i < 2; ++i) report::copy_entry_folder(path("other"), path("out"), "R/cpu");
  EXPECT_EQ(read("out/R/cpu/notes.txt"), "first");
  EXPECT_EQ(read("out/R/cpu/s-cpu.json"), "1\n");
}

TEST_F(OutFolder, NothingIsRemovedThroughALinkOrAnOddName) {
  ASSERT_THAT(run(), exits(0));
  write("out/docs/api/log.txt", "mine");
  ASSERT_THAT(shell("mv out/R kept && ln -s ../kept out/R && ln -s ../kept out/.scratch"), exits(0));
  const std::string before = state_of("kept out");
  for (const char* name : {"R/cpu", "docs/api", "../kept/cpu", "docs", ".slurm/1", "summary.md/x", "docs/"})
    EXPECT_THROW(report::clear_entry_folder(path("out"), name), Error) << name;
  EXPECT_THAT(run(), exits(2, {"did not write", ".scratch"}));
  EXPECT_EQ(state_of("kept out"), before);
}

TEST_F(OutFolder, MergeRefusesASourceFolderButNotTheFolderOfItsShards) {
  ASSERT_THAT(twinproof("run --shard 1/1 --out all/shard"), exits(0));
  write("src/R/cpu/kernel.c", "mine");
  const std::string before = state_of("src");
  EXPECT_THAT(twinproof("merge all/shard --out src"), exits(2, {"is no result folder"}));
  EXPECT_EQ(state_of("src"), before);
  EXPECT_THAT(twinproof("merge all/shard --out all"), exits(0, {"1 passed"}));
}

}  // namespace
}  // namespace twinproof::test
