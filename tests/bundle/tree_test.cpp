// Finding, naming and loading tests: `bundle list` and `bundle lint`.
#include "kit/bundle/tree/tree.h"

#include <fmt/format.h>

#include "kit/bundle/tree/sweep.h"
#include "support/bundles.h"

namespace twinproof::test::bundle_tree {
namespace {

using base::Json;

class BundleTree : public Bundles {
 protected:
  std::string names(const std::string& arguments) const {
    return shell(fmt::format("twinproof bundle list {} | cut -f1 | xargs", arguments)).out;
  }

  /// A refusal must come before any allocation, so there is little to allocate. The sanitizers need more.
  Ran in_little_memory(const std::string& command) const {
    return shell(fmt::format("{} twinproof bundle {}", kIsSanitized ? "" : "ulimit -d 1000000;", command));
  }
};

TEST_F(BundleTree, NamesComeFromThePathBelowTheRoot) {
  for (const char* file : {"quick/A-b/x/net.v2", "standard/C/C", "full/D/D", "extra/E", "top"})
    write(fmt::format("my-root/{}.json", file), identity().dump());
  write("my-root/quick/A-b/x/net.v2.meta.json", "{}");
  write("my-root/quick/A-b/x/net.v2.support.json", "{}");
  fs::create_directory_symlink(path("my-root"), path("my-root/quick/loop"));
  EXPECT_EQ(names("my-root"), "extra.E full_D.D quick_A_b_x.net_v2 standard_C.C my_root.top\n");
  EXPECT_EQ(names("my-root --tier standard"), "quick_A_b_x.net_v2 standard_C.C\n");
  EXPECT_EQ(names("my-root/quick/A-b my-root/standard/C/C.json my-root/quick"),
            "quick_A_b_x.net_v2 standard_C.C\n");
  EXPECT_EQ(names("my-root --filter '*.?:quick*-full*:extra.E'"), "quick_A_b_x.net_v2 standard_C.C\n");
  environment["HIPDNN_TEST_GOLDEN_DATA_DIR"] = path("my-root");
  EXPECT_EQ(names("--filter=-*_*"), "extra.E\n");
}

TEST_F(BundleTree, ASweepsFolderMayHoldAnotherSweepButNoGraph) {
  sweep(identity(), R"({"id": "a", "metadata": {}})");
  copy_tree(path("t/quick/Many"), "copy");
  fs::rename(path("copy"), path("t/quick/Many/Inner"));
  write("t/quick/Many/notes/G.json", identity().dump());
  EXPECT_EQ(names("t"), "quick_Many_Inner.a quick_Many.a\n");
}

TEST_F(BundleTree, AnEmptyOrAmbiguousSelectionIsAnError) {
  single(identity());
  EXPECT_THAT(twinproof("bundle list"), exits(2, {"name a bundle tree"}));
  EXPECT_THAT(twinproof("bundle list nowhere"), exits(2, {"nowhere"}));
  EXPECT_THAT(twinproof("bundle list locks"), exits(2, {"there is no test in"}));
  EXPECT_THAT(verify("--tier quik"), exits(2, {"did you mean 'quick'"}));
  EXPECT_THAT(verify("--filter Two"), exits(2, {"selects none of 1 test"}));
  write("t/quick/a-b/G.json", identity().dump());
  write("t/quick/a/b/G.json", identity().dump());
  EXPECT_THAT(verify(), exits(2, {"quick_a_b.G", "a-b/G.json", "a/b/G.json"}));
}

TEST(BundleSweep, PlaceholdersTakeTheTensorsValueFirstAndPatchesFollow) {
  const Json graph_template = base::parse_json(R"({
    "name": "the ${case.label}", "note": "${case.label}", "nodes": [{"stride": "${case.window.stride}"}],
    "tensors": [{"uid": 0, "dims": "${case.dims}", "virtual": "${case.virtual}", "value": 1},
                {"uid": 5, "virtual": "${case.virtual}"}]})");
  const Json entry = base::parse_json(R"({
    "values": {"label": "${case.virtual}", "window": {"stride": null, "spare": 1}, "virtual": false,
               "tensors": [{"uid": 5, "virtual": true, "dims": [9]}, {"uid": 0, "dims": [2, 3]}]},
    "tensor_patches": [{"uid": 0, "set": {"alignment": 4, "gone": 1}, "remove": ["value", "gone"]},
                       {"uid": 0, "set": {"alignment": 8}}]})");
  EXPECT_EQ(bundle::expand_case(graph_template, entry), base::parse_json(R"({
    "name": "the ${case.label}", "note": "${case.virtual}", "nodes": [{"stride": null}],
    "tensors": [{"uid": 0, "dims": [2, 3], "virtual": false, "alignment": 8}, {"uid": 5, "virtual": true}]})"));
  EXPECT_THAT(bundle::unused_values(graph_template, entry),
              testing::ElementsAre("values.window.spare", "values.tensors[0].dims"));
}

TEST_F(BundleTree, AHostileCaseIsAnErrorThatNamesFileAndCaseAndTheOthersRun) {
  const Json graph = with(with(identity(), "/nodes/0/inputs/in_0_tensor_uid", R"("${case.from}")"),
                          "/tensors/0/dims", R"("${case.dims}")");
  const Json sound = base::parse_json(R"({"id": "sound", "metadata": {},
                                          "values": {"from": 0, "tensors": [{"uid": 0, "dims": [4, 6]}]}})");
  write("t/quick/Many/short/tensor0.bin", std::string(95, '\0'));
  const std::vector<std::array<const char*, 3>> faults = {
      {"/values/tensors/0/dims", "[4294967296, 4294967296]", "tensors[0].dims overflow"},
      {"/tensor_patches", R"([{"uid": 1, "set": {"strides": [9223372036854775807, 1]}}])",
       "tensors[1].strides overflow"},
      {"/values/from", "1", "the nodes form a cycle"},
      {"/values/from", "7", "nodes[0].inputs.in_0_tensor_uid names the unknown uid 7"},
      {"/tensor_patches", R"([{"uid": 8}])", "tensor_patches[0].uid names the unknown uid 8"},
      {"/values/tensors/1", R"({"uid": 9})", "values.tensors names the uid 9"},
      {"/values", R"({"from": 0, "dims": [4, 6]})", "values.tensors gives no dims for uid 0"},
      {"/values/tensors/0/dims", "[4, 5]", "the graph is invalid"},
      {"/metadata", "null", "metadata is missing"},
      {"/metadata/format_version", "3", "metadata.format_version is 3"},
      {"/metadata/inputs", R"({"0": {"kind": "values", "values": [1]}})",
       "the metadata gives 1 values for the 24"},
      {"/golden", R"({"path": "../../../away/tensors.dvc"})",
       "golden.path must name a pointer's file inside"},
      {"/golden", R"({"path": "short/tensors.dvc"})", "/"}};
  std::string cases = sound.dump();
  Words messages = {"short/tensor0.bin has 95 bytes, but float [4, 6] with strides [6, 1] takes 96"};
  for (const auto& [place, value, message] : faults) {
    const std::string id = fmt::format("bad{}", messages.size());
    cases += "," + with(with(sound, place, value), "/id", '"' + id + '"').dump();
    messages.push_back(fmt::format("t/quick/Many/sweep.json, case {}: {}", id, message));
  }
  sweep(graph, cases);
  EXPECT_THAT(in_little_memory("list t"), exits(2, messages));
  EXPECT_THAT(in_little_memory("lint t"), exits(2, messages));
  EXPECT_THAT(in_little_memory("verify t --out out"), exits(2, messages));
  EXPECT_EQ(results().count(report::Verdict::kError), faults.size());
  EXPECT_EQ(results().entries.at(0).verdict, report::Verdict::kPass);
  EXPECT_THAT(in_little_memory("generate t"), exits(2, {messages.at(1), messages.at(3), "1 written"}));
}

TEST_F(BundleTree, ATensorLargerThanTheMachineOrThanItsFileIsRefusedUnallocated) {
  single(identity("float", {1 << 22, 1 << 22}));
  for (const char* command : {"verify t", "generate t"})
    EXPECT_THAT(in_little_memory(command), exits(2, {"One.json: its tensors need", "GiB of memory"}));
  single(identity("float", {1 << 15, 1 << 14}));
  write(kOne + ".tensor0.bin", "1234");
  EXPECT_THAT(in_little_memory("verify t"), exits(2, {"One.tensor0.bin has 4 bytes", "takes 2147483648"}));
  single(with(identity("float", {int64_t{1} << 44}), "/tensors/0/strides", "[0]"));
  EXPECT_THAT(in_little_memory("lint t"), exits(1, {"GiB of memory"}))
      << "those 4 bytes are all its elements";
}

TEST_F(BundleTree, ABrokenSweepStopsTheRun) {
  single(identity());
  const std::string twice = R"({"id": "a", "metadata": {}}, {"id": "a", "metadata": {}})";
  sweep(identity(), twice);
  EXPECT_THAT(verify(), exits(2, {"sweep.json: cases[1].id repeats 'a'"}));
  sweep(identity(), "\n{,");
  EXPECT_THAT(verify(), exits(2, {"sweep.json", "line 2"}));
  write("t/quick/Many/sweep.json", std::string(100'000, '['));
  EXPECT_THAT(verify(), exits(2, {"sweep.json"}));
  write("t/quick/Many/sweep.json", R"({"version": 2, "cases": []})");
  EXPECT_THAT(verify(), exits(2, {"version is not 1"}));
  fs::remove(path("t/quick/Many/graph.template.json"));
  EXPECT_THAT(verify(), exits(2, {"a sweep needs both"}));
  EXPECT_FALSE(exists("out/results.json"));
}

TEST_F(BundleTree, ABundleThatVanishedIsAnErrorInEveryCommand) {
  single(identity());
  sweep(identity(), R"({"id": "a", "metadata": {}})");
  write("t/quick/Two/Two.json", identity().dump());
  ASSERT_THAT(generate(), exits(0));
  fs::rename(path("t"), path("sound"));
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"rm -r One; ln -s gone One", "One is a link to nothing"},
      {"ln -sf gone One/One.json", "One.json"},
      {"ln -sf gone One/One.meta.json", "One.meta.json is a link to nothing"},
      {"ln -sf gone One/One.tensors.dvc", "One.tensors.dvc is a link to nothing"},
      {"ln -sf gone Many/sweep.json", "sweep.json"},
      {"rm One/*.json One/*.bin", "One.tensors.dvc: its graph One.json is missing"},
      {"rm One/One.json One/*.tensor*", "One.meta.json: its graph One.json is missing"},
      {"rm One/*.json One/*.dvc", "One.tensor0.bin: its graph One.json is missing"},
      {"rm Many/sweep.json", "a sweep needs both"},
      {"mkdir Many/Inner; cp Many/sweep.json Many/Inner", "Inner: a sweep needs both"},
      {"rm Many/*.json", "no case of a sweep has this data"},
      {"cp -r Many/golden/a Many/golden/b", "b/tensor0.bin: no case of a sweep has this data"},
      {R"(echo '{"version": 1, "cases": []}' > Many/sweep.json)", "cases is empty"}};
  for (const auto& [change, message] : faults) {
    ASSERT_THAT(shell("rm -rf t; cp -r sound t; cd t/quick; " + change), exits(0));
    for (const std::string command : {"list t", "lint t", "verify t --device none --out out", "generate t"})
      EXPECT_THAT(twinproof("bundle " + command), exits(2, {message})) << change << ": " << command;
  }
  fs::create_symlink("gone", path("sound/full"));
  fs::create_symlink("ana@host", path("sound/quick/.#notes"));
  EXPECT_THAT(twinproof("bundle list sound --tier quick"), exits(0, {"3 tests"}));
  EXPECT_THAT(twinproof("bundle list sound --tier full"), exits(2, {"full is a link to nothing"}));
}

TEST_F(BundleTree, RemovingACaseSparesTheDataThatAnotherShares) {
  const std::string rest = R"("metadata": {}, "golden": {"path": "both/tensors.dvc"}})";
  sweep(identity(), R"({"id": "a", )" + rest + R"(, {"id": "b", )" + rest);
  ASSERT_THAT(shell("git init -q && twinproof bundle init remote"), exits(0));
  ASSERT_THAT(generate("--filter *.a"), exits(0));
  EXPECT_THAT(twinproof("bundle remove t --filter *.a --force"),
              exits(0, {"shares its data", "0 bundles removed"}));
  EXPECT_THAT(twinproof("bundle list t"), exits(0, {"quick_Many.b\tgolden"}));
}

TEST_F(BundleTree, FilesSavedOnWindowsMeanTheSame) {
  copy_tree(example_tree() / "quick/Matmul");
  ASSERT_THAT(generate(), exits(0));
  write("engine.toml", "[meta]\nversion = 1\n[[test_skips]]\nfilters = ['*int8']\nreason = 'why'\n");
  ASSERT_THAT(
      shell(R"(sed -i -e '1s/^/\xEF\xBB\xBF/' -e 's/$/\r/' engine.toml $(find t -type f ! -name '*.bin'))"),
      exits(0));
  EXPECT_THAT(verify("--verification-mode golden --test-config engine.toml"),
              exits(0, {"4 passed, 0 failed, 1 skipped"}));
  EXPECT_THAT(generate(), exits(0, {"0 written, 4 unchanged"}));
}

TEST_F(BundleTree, LintTellsErrorsFromWarnings) {
  const auto lint = [&](const std::string& flags = "") { return twinproof("bundle lint t " + flags); };
  single(identity());
  ASSERT_THAT(generate(), exits(0));
  EXPECT_THAT(lint(), exits(0, {"1 test: 0 errors, 0 warnings"}));
  write(kOne + ".tensor1.bin", std::string(96, '\0'));
  EXPECT_THAT(lint(), exits(1, {"One.tensor1.bin has the md5"}));
  fs::remove(path(kOne + ".tensor1.bin"));
  EXPECT_THAT(lint(), exits(0, {"warning", "not pulled"}));
  EXPECT_THAT(lint("--require-data"), exits(1, {"not pulled"}));
  fs::remove(path(kOne + ".tensor0.bin"));
  single(identity("half"));
  EXPECT_THAT(lint(), exits(1, {"gives 96 bytes for One.tensor0.bin, which takes 48"}));
  write(kOne + ".tensors.dvc", "outs: [");
  EXPECT_THAT(lint(), exits(2, {"One.tensors.dvc"}));

  fs::remove(path(kOne + ".tensors.dvc"));
  single(with(identity("float", {600'000}), "/tensors/0/stride", "1"), R"({"generator": null})");
  write(kOne + ".tensor0.bin", std::string(8, '\0') + std::string(2'399'992, '\xFF'));
  write("t/fast/Two/Other.json", identity().dump());
  sweep(identity(),
        R"({"id": "Big", "metadata": {"inputs": {"1": {}}}, "values": {"spare": 1}, "goldne": null})");
  EXPECT_THAT(lint(), exits(1, {"unknown key tensors[0].stride", "names no generator", "nan at [2]",
                                "must within 2", "none of the tiers", "belongs at Other/Other.json",
                                "only a-z", "fills uid 1, which is no input", "does not use values.spare",
                                "did you mean 'golden'"}));
}

}  // namespace
}  // namespace twinproof::test::bundle_tree
