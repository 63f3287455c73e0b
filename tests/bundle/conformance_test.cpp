// Bundles that others made: golden data from PyTorch, and real graphs from hipDNN.
#include <fmt/format.h>

#include <random>

#include "base/text.h"
#include "kit/bundle/verify/grading.h"
#include "kit/compare/core/tensor.h"
#include "kit/report/wording.h"
#include "support/bundles.h"

namespace twinproof::test::bundle_conformance {
namespace {

using report::Verdict;

class BundleConformance : public Bundles {
 protected:
  void SetUp() override { NEEDS_TEST_DATA(); }

  static fs::path golden() { return test_data() / "bundles/golden"; }
  void link_tree(const fs::path& tree) const { fs::create_directory_symlink(tree, path("t")); }
};

TEST_F(BundleConformance, EveryEnginePassesEveryGoldenCase) {
  link_tree(golden());
  for (const std::string engine : {"reference", "cpu", "emulated32"}) {
    EXPECT_THAT(verify("--verification-mode golden --engine " + engine),
                exits(0, {"19 passed, 0 failed, 0 skipped"}));
  }
  EXPECT_THAT(twinproof("bundle lint t --require-data"), exits(0, {"19 tests: 0 errors, 0 warnings"}));
}

TEST_F(BundleConformance, NamesAndDefaultTolerancesAreThoseOfTheIndex) {
  Words lines;
  for (const bundle::Test& test : bundle::find_tests({{golden()}})) {
    const bundle::Case loaded = bundle::load_case(test);
    Words bounds;
    for (const graph::Tensor* output : loaded.graph.outputs()) {
      const Tolerance tolerance = bundle::default_tolerance(loaded.graph, output->type.value());
      EXPECT_EQ(tolerance.absolute, tolerance.relative);
      bounds.push_back(fmt::format("{}:{:g}", output->uid, tolerance.absolute.value()));
    }
    lines.push_back(fmt::format("{}\t{}", test.name, fmt::join(bounds, " ")));
  }
  const Words index = base::split(base::trim(base::read_file(golden() / "INDEX.tsv")), '\n');
  EXPECT_THAT(lines, testing::UnorderedElementsAreArray(index.begin() + 1, index.end()));
}

TEST_F(BundleConformance, AFlippedBitInAnyOutputFailsAndIsLocated) {
  link_tree(golden());
  std::mt19937 random(1);
  int outputs = 0;
  for (const bundle::Test& test : bundle::find_tests({{golden()}})) {
    const bundle::Case loaded = bundle::load_case(test);
    for (const graph::Tensor* output : loaded.graph.outputs()) {
      bundle::Tensors answer = bundle::read_tensors(loaded, loaded.graph.outputs());
      compare::Shape at;
      int64_t element = 0;
      for (size_t axis = 0; axis < output->dims.size(); ++axis)
        element += at.emplace_back(random() % output->dims[axis]) * output->strides[axis];
      constexpr std::byte kTopOfExponent{0x40};
      answer.at(output->uid).at((element + 1) * numeric::info_of(output->type.value()).bytes - 1) ^=
          kTopOfExponent;
      bundle::write_tensors(path(fmt::format("answer{}", ++outputs)), answer);

      ASSERT_THAT(verify(fmt::format("--filter {} --engine-command 'cp -r answer{}/. {{outputs}}'", test.name,
                                     outputs)),
                  exits(1, {output->label(), "first at " + compare::bracketed(at)}));
      EXPECT_EQ(results().entries.at(0).steps.at(0).comparison.value().rejected, 1U) << test.name;
    }
  }
  EXPECT_EQ(outputs, 24);
}

TEST_F(BundleConformance, TheRealTreeBehavesAsItsFormatSays) {
  link_tree(test_data() / "bundles/upstream");
  const auto entries = [&](const std::string& glob, Verdict verdict, const std::string& note) {
    return std::ranges::count_if(results().entries, [&](const report::EntryResult& entry) {
      return base::matches_glob(glob, entry.row) && entry.verdict == verdict &&
             report::notes(entry).find(note) != std::string::npos;
    });
  };
  EXPECT_THAT(twinproof("bundle list t"), exits(2, {"20 tests, of which 1 did not load"}));
  EXPECT_THAT(twinproof("bundle lint t --filter *ConvBias*"), exits(1, {"names no generator"}));

  EXPECT_THAT(verify(), exits(2, {"15 passed, 0 failed, 5 errors, 0 skipped"}));
  EXPECT_EQ(entries("quick_BatchnormFwdInference_nchw_*", Verdict::kPass, "the CPU reference"), 2);
  EXPECT_EQ(entries("*_Inference.*", Verdict::kPass, "the CPU reference"), 9);
  EXPECT_EQ(entries("*_Inference.*", Verdict::kPass, "no pointer names"), 6);
  EXPECT_EQ(entries("*RuntimeScalar_Epsilon*", Verdict::kPass, "values identical"), 1);
  EXPECT_EQ(entries("*RuntimeScalar_Add*", Verdict::kError, "baked value"), 1);
  EXPECT_EQ(entries("*KMismatch", Verdict::kPass, "refused"), 1);
  EXPECT_EQ(entries("quick_SdpaFwd*", Verdict::kError, "not pulled"), 4);
  EXPECT_THAT(verify("--verification-mode cpu --filter *row_stats*"), exits(0, {"1 passed"}));
  emulate_card();
  EXPECT_THAT(verify("--filter *RMSNormPointwise*"), exits(0, {"the CPU reference"}));
  EXPECT_EQ(entries("*", Verdict::kPass, "GPU"), 0);
}

TEST_F(BundleConformance, ThePyTorchExamplePassesInEachType) {
  const fs::path python = test_tool("pytorch", "python");
  const fs::path example = source_folder() / "examples/pytorch/engine.py";
  NEEDS(fs::exists(python), "run tools/install_test_tools.sh pytorch");
  EXPECT_LT(std::ranges::count(base::read_file(example), '\n'), 100);
  link_tree(golden());
  EXPECT_THAT(execute({built(), "bundle", "verify", "t", "--filter", "*GqaStats", "--engine-command",
                       base::shell_words({python, example}) + " {graph} {inputs} {outputs}"}),
              exits(0, {"1 passed"}));
  EXPECT_THAT(execute({built(), "bundle", "verify", example_tree(), "--serve", "--engine-command",
                       base::shell_words({python, "-B", example.parent_path() / "server.py"})}),
              exits(0, {"SKIP", "0 failed"}));
  EXPECT_THAT(execute({built(), "bundle", "verify", "t", "--filter",
                       "*GqaStats:*BiasReluLean:*InvRms:*ColMajorB", "--serve", "--engine-command",
                       base::shell_words({python, "-B", example.parent_path() / "server.py"})}),
              exits(0, {"4 passed, 0 failed, 0 skipped"}));
}

TEST_F(BundleConformance, EveryNewerGraphHasAReference) {
  for (const bundle::Test& test : bundle::find_tests({{test_data() / "bundles/upstream-newer"}}))
    EXPECT_EQ(bundle::read_case(test).graph.unsupported, "") << test.name;
  if (kIsSanitized) return;
  copy_tree(test_data() / "bundles/upstream-newer");
  const std::string chosen =
      "--filter *causal_group*:*Mixed:*BlockScale*.32*:*Gather*v100_*:*Rope*2_2*:*s17q*:*ResampleFwd*";
  ASSERT_THAT(generate(chosen + " --force"), exits(0));
  EXPECT_THAT(verify(chosen + " --verification-mode golden"), exits(0, {"0 failed, 0 skipped"}));
}

}  // namespace
}  // namespace twinproof::test::bundle_conformance
