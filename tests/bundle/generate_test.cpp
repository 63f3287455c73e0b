// `bundle generate`, and the inputs that a seed gives.
#include <fmt/format.h>

#include <cstring>
#include <random>

#include "support/bundles.h"

namespace twinproof::test::bundle_generate {
namespace {

using testing::ElementsAre;

class BundleGenerate : public Bundles {
 protected:
  std::vector<float> floats(const std::string& name) const {
    const std::string bytes = read(name);
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
};

TEST_F(BundleGenerate, EveryEngineWritesTheBytesThatEveryMachineDoes) {
  for (const char* engine : {"reference", "cpu", "emulated64"}) {
    copy_tree(example_tree(), engine);
    EXPECT_THAT(twinproof(fmt::format("bundle generate {0} --engine {0}", engine)),
                exits(0, {"21 written, 0 unchanged, 1 left out"}));
    EXPECT_THAT(execute({"diff", "-r", "reference", engine}), exits(0));
  }
  // If this changes, so do the hashes in users' pointers.
  EXPECT_THAT(shell("find cpu -name '*.bin' | LC_ALL=C sort | xargs cat | md5sum"),
              exits(0, {"f81ba34dde5d90b97570af5ad51cca13"}));
  fs::rename(path("cpu"), path("t"));
  EXPECT_THAT(generate(), exits(0, {"0 written, 21 unchanged"}));
  EXPECT_THAT(execute({"diff", "-r", "reference", "t"}), exits(0));
  EXPECT_THAT(twinproof("bundle lint t --require-data"), exits(0, {"0 errors, 0 warnings"}));
  EXPECT_THAT(verify("--verification-mode golden"), exits(0, {"22 passed"}));
  EXPECT_TRUE(exists("t/quick/Matmul/Default/golden/bf16/tensors.dvc"));
}

TEST_F(BundleGenerate, InputsFollowTheSeedAndTheMetadatasFills) {
  const auto input = [&](const std::string& metadata) {
    fs::remove_all(path("t"));
    single(with(identity("float", {2, 2}), "/tensors/0/strides", "[1, 2]"), metadata);
    EXPECT_THAT(generate(), exits(0));
    return floats(kOne + ".tensor0.bin");
  };
  const auto uniform = [](uint32_t seed, float low, float high) {
    std::mt19937 random(seed);
    std::vector<float> values(4);
    for (const int i : {0, 2, 1, 3}) values[i] = std::uniform_real_distribution<float>(low, high)(random);
    return testing::Pointwise(testing::FloatNear(1e-6), values);
  };
  EXPECT_THAT(input("{}"), uniform(std::mt19937(42)(), -1, 1));
  EXPECT_THAT(input(R"({"seed": 7})"), uniform(std::mt19937(7)(), -1, 1));
  EXPECT_THAT(input(R"({"inputs": {"0": {"seed": 3}}})"), uniform(3, -1, 1));
  EXPECT_THAT(input(R"({"inputs": {"0": {"kind": "free", "lo": 2, "hi": 5, "seed": 3}}})"), uniform(3, 2, 5));
  EXPECT_THAT(input(R"({"inputs": {"0": {"kind": "values", "values": [1, 2, 3], "repeat": true}}})"),
              ElementsAre(1, 3, 2, 1));
}

TEST_F(BundleGenerate, ABackwardPassGetsTheStatisticsOfItsOwnInput) {
  base::Json graph =
      one_node("LayernormBackwardAttributes",
               {{"x", {1, 2}}, {"mean", {1, 1}}, {"inv_variance", {1, 1}}, {"dy", {1, 2}}, {"scale", {1, 2}}},
               {{"dx", {1, 2}}, {"dscale", {1, 2}}, {"dbias", {1, 2}}}, R"({"normalized_dim_count": 1})");
  for (base::Json& tensor : graph["tensors"]) tensor["data_type"] = "float";
  single(graph, R"({"inputs": {"0": {"kind": "values", "values": [1, 9]}}})");
  ASSERT_THAT(generate(), exits(0));
  EXPECT_THAT(floats(kOne + ".tensor1.bin"), ElementsAre(5));
  EXPECT_THAT(floats(kOne + ".tensor2.bin"), ElementsAre(testing::FloatNear(0.25, 1e-6)));
  write(kOne + ".tensor0.bin", std::string(8, '\0'));
  ASSERT_THAT(generate(), exits(0, {"from its input files for uid 0"}));
  EXPECT_THAT(floats(kOne + ".tensor1.bin"), ElementsAre(0));
}

TEST_F(BundleGenerate, DataFromElsewhereIsNotLost) {
  const std::string own(96, '1');
  single(identity(), R"({"notes": "mine"})");
  write(kOne + ".tensor0.bin", own);
  write(kOne + ".tensor1.bin", std::string(96, '2'));
  EXPECT_THAT(generate(), exits(2, {"--force"}));
  EXPECT_EQ(read(kOne + ".tensor1.bin"), std::string(96, '2'));
  fs::remove(path(kOne + ".tensor1.bin"));
  for (const char* fate : {"1 written", "1 unchanged"}) {
    EXPECT_THAT(generate("--force"), exits(0, {fate, "from its input files"}));
    EXPECT_EQ(read(kOne + ".tensor0.bin") + read(kOne + ".tensor1.bin"), own + own);
  }
  EXPECT_THAT(read(kOne + ".meta.json"), testing::HasSubstr(R"("notes": "mine")"));
  single(identity());
  fs::remove(path(kOne + ".tensor1.bin"));
  EXPECT_THAT(generate(), exits(0, {"from its input files"})) << "that needs no --force";
}

TEST_F(BundleGenerate, WhatCouldNeverPassIsNotWritten) {
  single(with(identity(), "/nodes/0/inputs/operation", R"("log")"));
  EXPECT_THAT(generate(), exits(2, {"out_0 has nan at"}));
  single(with(identity(), "/nodes/0/type", R"("GdnAttributes")"));
  EXPECT_THAT(generate(), exits(2, {"GdnAttributes"}));
  EXPECT_EQ(shell("ls t/quick/One").out, "One.json\nOne.meta.json\n");
}

}  // namespace
}  // namespace twinproof::test::bundle_generate
