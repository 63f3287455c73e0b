// `bundle generate` replaces only what it wrote, and can be repeated whatever cuts it short.
#include <fmt/format.h>
#include <sys/xattr.h>

#include "base/json.h"
#include "support/graphs.h"
#include "support/repository.h"

namespace twinproof::test::bundle_provenance {
namespace {

/// work/t/A/A adds uids 0 and 1 into uid 2.
class GeneratedData : public Repository {
 protected:
  GeneratedData() { write("work/t/A/A.json", sum({2, 2})); }

  static std::string sum(const graph::Dims& dims) {
    return one_node("PointwiseAttributes", {{"in_0", dims}, {"in_1", dims}}, {{"out_0", dims}},
                    R"({"inputs": {"operation": "add"}})")
        .dump();
  }

  static std::string tensor(int uid) { return fmt::format("work/t/A/A.tensor{}.bin", uid); }

  /// Through a copy, which drops the files' marks, so that only the metadata tells what is ours.
  Ran generate(const std::string& flags = "") const {
    return in("work", "cp -r t copy && rm -r t && mv copy t && twinproof bundle generate t " + flags);
  }

  void patch_metadata(const std::string& patch) const {
    base::Json metadata = base::parse_json(read("work/t/A/A.meta.json"));
    metadata.merge_patch(base::parse_json(patch));
    write("work/t/A/A.meta.json", metadata.dump());
  }

  const std::string mine = std::string(32, '?');
};

TEST_F(GeneratedData, AnInputPutOverOursIsKeptAndTheOthersFollowTheSeed) {
  must("twinproof bundle generate t; twinproof bundle add t");
  const Files first = files_in("work");
  write(tensor(0), mine);
  EXPECT_THAT(bundle("generate t"), exits(0, {"1 written", "from its input files for uid 0\n"}));
  EXPECT_NE(read(tensor(2)), first.at("t/A/A.tensor2.bin"));
  patch_metadata(R"({"seed": 7})");
  EXPECT_THAT(generate("--force"), exits(0, {"1 written"}));
  EXPECT_EQ(read(tensor(0)), mine);
  EXPECT_NE(read(tensor(1)), first.at("t/A/A.tensor1.bin"));

  must("twinproof bundle commit; rm t/A/*.bin");
  EXPECT_THAT(generate("--force"), exits(2, {"A.tensor0.bin that generate did not write", "bundle pull"}));
  must("rm t/A/*.dvc");
  patch_metadata(R"({"seed": 42, "keep_input_files": null})");
  EXPECT_THAT(generate(), exits(0));
  EXPECT_EQ(files_in("work"), first);
}

TEST_F(GeneratedData, AnotherProgramsOutputsNeedForceHoweverTheyCame) {
  must("twinproof bundle generate t; twinproof bundle add t");
  const Files ours = files_in("work");
  write("new/tensor2.bin", mine);
  const std::string put = "cp ../new/tensor2.bin t/A/A.tensor2.bin; ";
  for (const std::string& way :
       {put, put + "twinproof bundle commit", std::string("twinproof bundle update t --from ../new --force"),
        put + "twinproof bundle commit; rm t/A/*.bin"}) {
    must(way);
    const Files before = files_in("work", "");
    EXPECT_THAT(generate(), exits(2, {"another program made its golden data", "A.tensor2.bin", "--force"}))
        << way;
    EXPECT_EQ(files_in("work", ""), before);
    EXPECT_THAT(generate("--force"), exits(0));
    EXPECT_EQ(files_in("work"), ours);
  }
}

TEST_F(GeneratedData, ForceKeepsAnotherProgramsInputsUnlessItSaidOtherwise) {
  for (const int uid : {0, 1, 2}) write(tensor(uid), mine);
  must("twinproof bundle add t; rm t/A/*.bin");
  EXPECT_THAT(generate(), exits(2, {"not pulled", "the inputs too unless you pull"}));
  must("twinproof bundle pull");
  EXPECT_THAT(generate("--force"), exits(0, {"from its input files for uid 0, 1"}));
  EXPECT_EQ(read(tensor(0)) + read(tensor(1)), mine + mine);
  EXPECT_NE(read(tensor(2)), mine);
  write("work/t/A/A.json", sum({3, 2}));
  EXPECT_THAT(generate("--force"), exits(2, {"A.tensor0.bin has 32 bytes, but its tensor takes 48"}));
}

TEST_F(GeneratedData, DataWithoutARecordIsOursIfThatCanBeShown) {
  const auto after = [&](const std::string& patch) {
    patch_metadata(R"({"generated_md5": null})");
    patch_metadata(patch);
    return generate();
  };
  const auto seeded = testing::AllOf(exits(0, {"1 written"}), testing::Not(exits(0, {"input files"})));
  ASSERT_THAT(generate(), exits(0));
  EXPECT_THAT(after("{}"), exits(0, {"1 unchanged"}));
  EXPECT_THAT(after(R"({"seed": 7})"), seeded);
  write("work/t/A/A.json", sum({3, 2}));
  EXPECT_THAT(after("{}"), seeded);
  const std::string longer(48, '?');
  write(tensor(0), longer);
  must("twinproof bundle commit");
  EXPECT_THAT(after("{}"), exits(0, {"from its input files for uid 0\n"}));
  write(tensor(2), longer);
  must("twinproof bundle commit");
  EXPECT_THAT(after("{}"), exits(2, {"--force"}));
  EXPECT_EQ(read(tensor(0)) + read(tensor(2)), longer + longer);
}

TEST_F(GeneratedData, OurFilesAreStillOursAfterGitHasChangedTheRecord) {
  if (::setxattr(path("work").c_str(), "user.test", "1", 1, 0) != 0)
    GTEST_SKIP() << "this file system has no extended attributes";
  must("twinproof bundle generate t; twinproof bundle add t; git add -A; git commit -qm first");
  const Files first = files_in("work", "");
  patch_metadata(R"({"seed": 7})");
  must("twinproof bundle generate t; git checkout -q .");
  EXPECT_THAT(bundle("generate t"), exits(0, {"1 written"}));
  EXPECT_EQ(files_in("work", ""), first);
}

TEST_F(GeneratedData, NothingIsWrittenThroughALinkIntoTheCache) {
  must("twinproof bundle generate t");
  int seed = 0;
  for (const char* link : {"ln -sf", "ln -f"}) {
    for (const char* command : {"generate t", "update t --from ../new"}) {
      must(fmt::format(
          "twinproof bundle commit; chmod -R u+w .dvc/cache; for f in t/A/*.bin; do h=$(md5sum < $f); "
          "{} $PWD/.dvc/cache/files/md5/${{h:0:2}}/${{h:2:30}} $f; done",
          link));
      patch_metadata(fmt::format(R"({{"seed": {}}})", ++seed));
      write("new/tensor0.bin", std::string(32, static_cast<char>(seed)));
      EXPECT_THAT(bundle(command), exits(0, {"1 ", "written"}));
      EXPECT_GE(checked_objects("work/.dvc/cache"), 3);
    }
  }
}

TEST_F(GeneratedData, ARunThatIsCutShortIsFinishedByTheNext) {
  write("work/t/S/graph.template.json", sum({2, 2}));
  write("work/t/S/sweep.json",
        R"({"version": 1, "cases": [{"id": "a", "metadata": {}}, {"id": "b", "metadata": {}}]})");
  must("twinproof bundle generate t/A; cp -r t/A t/Old");
  write("work/t/Old/A.meta.json", R"({"generator": "twinproof", "seed": 7})");
  write(tensor(0), mine);
  must("cp -r t ../before");
  const auto run_with = [&](const std::string& setting) {
    return in("work", "rm -r t; cp -r ../before t; " + failing(setting) + "twinproof bundle generate t");
  };
  const int calls = calls_of(run_with(""));
  const Files done = files_in("work/t", "");
  ASSERT_EQ(done.at("A/A.tensor0.bin"), mine);
  ASSERT_GT(calls, 30);
  // A file takes at least three calls, so each is struck.
  for (int call = 1; call <= calls; call += kIsSanitized ? 11 : 3) {
    const std::string setting = fmt::format("{}={}", call % 2 == 0 ? "KILL_AT" : "FULL_FROM", call);
    SCOPED_TRACE(setting);
    EXPECT_NE(run_with(setting).code, 0);
    must("find t -name '.twinproof-staged-*' -delete");
    EXPECT_THAT(generate(), exits(0));
    EXPECT_TRUE(files_in("work/t", "") == done);
  }
}

}  // namespace
}  // namespace twinproof::test::bundle_provenance
