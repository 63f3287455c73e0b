// bundle add, update and remove. Each test runs the git commands that it is told to.
#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "kit/dvc/format/md5.h"
#include "support/graphs.h"
#include "support/repository.h"

namespace twinproof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class KeptBundles : public Repository {
 protected:
  static constexpr size_t kTensorBytes = 4 * sizeof(double);

  KeptBundles() { clone(); }

  /// Of two tensors, or of three.
  static std::string graph_text(bool is_sum) {
    std::vector<std::pair<std::string, graph::Dims>> inputs = {{"in_0", {2, 2}}};
    if (is_sum) inputs.emplace_back("in_1", graph::Dims{2, 2});
    return one_node("PointwiseAttributes", inputs, {{"out_0", {2, 2}}},
                    fmt::format(R"({{"inputs": {{"operation": "{}"}}}})", is_sum ? "add" : "identity"))
        .dump();
  }

  void write_tensors(const std::string& start, int count, unsigned seed) const {
    for (int uid = 0; uid < count; ++uid)
      write(fmt::format("{}tensor{}.bin", start, uid), noise(kTensorBytes, seed + uid));
  }

  void write_bundle(const std::string& stem, bool is_sum = true, unsigned seed = 0) const {
    write(stem + ".json", graph_text(is_sum));
    write_tensors(stem + ".", is_sum ? 3 : 2, seed);
  }

  /// Runs a command and the lines that it prints, after which git has all that it should.
  void follow(const std::string& arguments) const {
    for (const std::string& line : base::split(must("twinproof bundle " + arguments), '\n')) {
      if (line.starts_with("To ")) must(line.substr(line.find(": ") + 2));
    }
    must("git commit -qm change");
    EXPECT_EQ(must("git status --porcelain"), "") << arguments;
    EXPECT_THAT(bundle("status"), exits(0)) << arguments;
  }

  void expect_a_clone_gets_it_all() const {
    must("twinproof bundle push");
    clone();
    must("twinproof bundle pull", "clone");
    EXPECT_EQ(files_in("clone", ""), files_in("work", ""));
  }
};

TEST_F(KeptBundles, AddPlacesPinsAndIgnores) {
  must("twinproof bundle init ../second -r golden; git commit -qam remote");
  write("new/Sum.json", graph_text(true));
  write_tensors("new/", 3, 0);
  follow("add ../new/Sum.json --to tree/quick --remote golden");
  const std::string place = "work/tree/quick/Pointwise/nc/fp64/Sum";
  EXPECT_THAT(files_in(place, ""),
              ElementsAre(Key(".gitignore"), Key("Sum.json"), Key("Sum.meta.json"), Key("Sum.tensor0.bin"),
                          Key("Sum.tensor1.bin"), Key("Sum.tensor2.bin"), Key("Sum.tensors.dvc")));
  EXPECT_THAT(
      read(place + "/Sum.tensors.dvc"),
      HasSubstr("- path: Sum.tensor2.bin\n  remote: golden\n  md5: " + dvc::md5_of(read("new/tensor2.bin"))));
  EXPECT_EQ(must("git ls-files '*.bin'"), "");
  EXPECT_THAT(bundle("list tree"), exits(0, {"golden"}));
  expect_a_clone_gets_it_all();
  EXPECT_EQ(checked_objects("second"), 3);

  EXPECT_THAT(bundle("add ../new/Sum.json --to tree/quick"), exits(0, {"0 pointers written"}));
  write_tensors("new/", 3, 10);
  EXPECT_THAT(bundle("add ../new/Sum.json --to tree/quick"), exits(1, {"its pointer names other data"}));
  write_bundle("new/Sum", false);
  EXPECT_THAT(bundle("add ../new/Sum.json --to tree/quick"),
              exits(2, {"Sum.json exists with other contents"}));
  EXPECT_EQ(files_in("work", ""), files_in("clone", ""));
}

TEST_F(KeptBundles, AddRefusesDataThatDoesNotFitItsGraphAndGoesOn) {
  for (const char* name : {"Good", "Short", "Stray", "Partial"})
    write_bundle(fmt::format("work/t/{0}/{0}", name));
  must(
      "cd t; echo > Short/Short.tensor1.bin; cp Stray/Stray.tensor{0,7}.bin; rm Partial/Partial.tensor0.bin");
  EXPECT_THAT(bundle("add t"), exits(2, {"Short.tensor1.bin has 1 bytes, but its tensor takes 32",
                                         "no tensor for ", "no file for uid 0"}));
  EXPECT_THAT(files_in("work", ".dvc"), ElementsAre(Key("t/Good/Good.tensors.dvc")));
  EXPECT_THAT(bundle("add t/Good -r nowhere"), exits(2, {"no remote 'nowhere'"}));
  EXPECT_THAT(bundle("add t/Good --to ../outside"), exits(2, {"no .dvc/"}));
  EXPECT_THAT(bundle("add t --from t/Good"), exits(2, {"4 are selected"}));
  EXPECT_THAT(bundle("update t/Short"), exits(2, {"`twinproof bundle add` writes a pointer"}));
  EXPECT_THAT(bundle("remove"), exits(2, {"name a bundle"}));
}

TEST_F(KeptBundles, UpdateFollowsTheGraphsTensorsAndARevertBringsTheOldOnesBack) {
  write_bundle("work/B/B", false);
  follow("add B -r storage");
  const Files first = files_in("work");
  must("echo '# why' >> B/B.tensors.dvc");
  write_bundle("work/B/B", true, 10);
  follow("update B/B.tensors.dvc");
  EXPECT_THAT(read("work/B/B.tensors.dvc"), HasSubstr("# why\n- path: B.tensor2.bin\n  remote: storage\n"));
  expect_a_clone_gets_it_all();
  const Files second = files_in("work");

  write("work/B/B.json", graph_text(false));
  write_tensors("new/", 2, 0);
  follow("update B --from ../new");
  EXPECT_EQ(files_in("work"), first);
  must("git revert --no-edit HEAD; twinproof bundle pull");
  EXPECT_EQ(files_in("work"), second);
}

TEST_F(KeptBundles, UpdateLosesNothingUnlessForced) {
  write_bundle("work/B/B");
  follow("add B");
  write_tensors("work/B/B.", 1, 10);
  write_tensors("new/", 3, 20);
  EXPECT_THAT(bundle("update B --from ../new"), exits(1, {"B.tensor0.bin: unsaved changes"}));
  EXPECT_EQ(read("work/B/B.tensor0.bin"), noise(kTensorBytes, 10));
  must("rm B/B.tensor2.bin");
  EXPECT_THAT(bundle("update B"), exits(2, {"B.tensor2.bin is absent"}));
  EXPECT_EQ(must("git status --porcelain"), "");
  follow("update B --force");
  EXPECT_THAT(read("work/B/B.tensors.dvc"), testing::Not(HasSubstr("tensor2")));
  must("rm B/*.bin");
  EXPECT_THAT(bundle("update B --force"), exits(2, {"`pull` fetches data"}));
  EXPECT_EQ(must("git status --porcelain"), "");
}

TEST_F(KeptBundles, RemoveDeletesOnlyWhatCanBeBroughtBack) {
  write_bundle("work/t/A/A");
  write_bundle("work/t/B/B", true, 10);
  follow("add t");
  const Files before = files_in("work", "");
  for (const char* file : {"t/B/B.tensor1.bin", "t/B/B.json"}) {
    must(fmt::format("echo >> {}", file));
    EXPECT_THAT(bundle("remove t/B"),
                exits(1, {std::string(file) + ": neither the cache nor a git commit has it"}));
    EXPECT_EQ(files_in("work", "").size(), before.size());
    must("git checkout -q .; twinproof bundle pull --force");
  }
  follow("remove t/B");
  EXPECT_FALSE(exists("work/t/B"));
  must("git revert --no-edit HEAD; twinproof bundle pull");
  EXPECT_EQ(files_in("work", ""), before);
  must("echo >> t/A/A.tensor0.bin");
  follow("remove t/A/A.json --force");
  EXPECT_FALSE(exists("work/t/A"));
}

TEST_F(KeptBundles, ABundleGoesToGitAndBackEvenIfEveryBinIsIgnored) {
  write_bundle("work/B/B");
  for (const char* rules : {"", "*.bin\n"}) {
    write("work/.gitignore", rules);
    must("git add .gitignore");
    follow("add B");
    EXPECT_EQ(must("git ls-files '*.bin'"), "");
    must("rm B/B.tensor1.bin");
    EXPECT_THAT(bundle("remove B --keep-files"), exits(1, {"B.tensor1.bin: not pulled"}));
    must("twinproof bundle pull");
    follow("remove B --keep-files");
    clone();
    EXPECT_EQ(files_in("clone").size(), 3);
    EXPECT_THAT(files_in("clone", ".dvc"), testing::IsEmpty());
  }
  follow("add B");
  EXPECT_EQ(must("git ls-files '*.bin'"), "");
}

TEST_F(KeptBundles, ASweepsCasesAreKeptOneByOne) {
  write("work/S/graph.template.json", graph_text(false));
  write(
      "work/S/sweep.json",
      R"({"version": 1, "cases": [{"id": "one", "values": {}, "metadata": {}, "golden": {"path": "golden/first/tensors.dvc"}},
                                                        {"id": "two", "values": {}, "metadata": {}}]})");
  write_tensors("work/S/golden/first/", 2, 0);
  follow("add S");
  write_tensors("new/", 2, 10);
  follow("add S --filter '*.two' --from ../new");
  EXPECT_EQ(base::parse_json(read("work/S/sweep.json"))["cases"][1]["golden"]["path"],
            "golden/two/tensors.dvc");
  write_tensors("new/", 2, 20);
  follow("update S/golden/first --from ../new");
  EXPECT_EQ(files_in("work/S/golden/first"), files_in("new"));
  expect_a_clone_gets_it_all();
  follow("remove S/golden/first/tensors.dvc");
  EXPECT_THAT(files_in("work/S", ".dvc"), ElementsAre(Key("golden/two/tensors.dvc")));
  follow("remove S");
  EXPECT_FALSE(exists("work/S"));
}

TEST_F(KeptBundles, BundlesThatShareAFolderKeepTheirOwnFiles) {
  write_bundle("work/t/B", false);
  write_bundle("work/t/B1", true, 10);
  write_bundle("work/t/B.tensor", false, 20);
  follow("add t");
  EXPECT_EQ(lines_in("work/t/.gitignore"), 7);
  follow("remove t/B.json t/B1.tensors.dvc");
  EXPECT_EQ(read("work/t/.gitignore"), "/B.tensor.tensor0.bin\n/B.tensor.tensor1.bin\n");
  EXPECT_THAT(files_in("work/t"), ElementsAre(Key("B.tensor.tensor0.bin"), Key("B.tensor.tensor1.bin")));
}

TEST_F(KeptBundles, ADamagedCacheIsNoCopyToDeleteBy) {
  write_bundle("work/B/B");
  follow("add B");
  damage("work/.dvc/cache", noise(kTensorBytes, 0), noise(kTensorBytes, 9));
  EXPECT_THAT(bundle("remove B"), exits(1, {"B.tensor0.bin: neither the cache nor a git commit has it"}));
  EXPECT_EQ(files_in("work").size(), 3);
}

TEST_F(KeptBundles, VerifyPullsJustWhatItsSelectionNeeds) {
  write_bundle("work/t/quick/A/A", false);
  write_bundle("work/t/full/B/B", false, 10);
  for (const char* file : {"work/t/quick/A/A.tensor0.bin", "work/t/quick/A/A.tensor1.bin"})
    write(file, std::string(kTensorBytes, '@'));
  follow("add t");
  must("twinproof bundle push");
  clone();
  EXPECT_THAT(
      bundle("verify t --tier quick --pull --engine cpu --verification-mode golden --out ../out", "clone"),
      exits(0, {"PASS"}));
  EXPECT_THAT(files_in("clone"), ElementsAre(Key("t/quick/A/A.tensor0.bin"), Key("t/quick/A/A.tensor1.bin")));
}

}  // namespace
}  // namespace twinproof::test
