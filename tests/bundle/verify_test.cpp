// `bundle verify`, with engines that are right, wrong and unruly.
#include <fmt/format.h>

#include <csignal>

#include "kit/dvc/format/md5.h"
#include "support/bundles.h"

namespace twinproof::test::bundle_verify {
namespace {

using report::Verdict;
using testing::HasSubstr;

class BundleVerify : public Bundles {
 protected:
  /// The flag for an engine that is this script, with the graph, the inputs and the outputs as $1 to $3.
  std::string engine(const std::string& body) const {
    script("engine", body);
    return " --engine-command './engine {graph} {inputs} {outputs}'";
  }

  void floats(const std::string& name, const std::vector<float>& values) const {
    write(name, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }

  /// Golden data of four floats, and an engine that gives `answer`.
  std::string golden_and_answer(const std::vector<float>& golden, const std::vector<float>& answer) const {
    single(identity("float", {4}));
    floats(kOne + ".tensor0.bin", golden);
    floats(kOne + ".tensor1.bin", golden);
    floats("answer", answer);
    return " --engine-command 'cp answer {outputs}/tensor1.bin'";
  }

  std::string config(const std::string& tables) const {
    write("engine.toml", "[meta]\nversion = 1\n" + tables);
    return " --test-config engine.toml";
  }
};

TEST_F(BundleVerify, OurTreePassesToTheBitAndLeavesTheReportsOfARun) {
  EXPECT_THAT(twinproof("bundle verify --builtin --engine emulated32 --audit --no-skips --out out"),
              exits(0, {"22 passed, 0 failed, 0 skipped", "values identical"}));
  for (const char* file : {"host.txt", "summary.md", "summary.tsv", "junit.xml", "report.html",
                           "quick_Matmul_Default.bf16/emulated32/log.txt"})
    EXPECT_TRUE(exists(std::string("out/") + file)) << file;
  EXPECT_THAT(results().entries.at(0).engine_seconds,
              testing::ElementsAre(testing::Pair("cpu", testing::Gt(0)),
                                   testing::Pair("emulated32", testing::Gt(0))));
  EXPECT_THAT(execute({built(), "bundle", "lint", example_tree()}), exits(0, {"0 errors, 0 warnings"}));
}

TEST_F(BundleVerify, EachModeSaysItsOracleAndNoEngineIsItsOwn) {
  single(identity());
  EXPECT_THAT(verify(), exits(0, {"oracle: the CPU reference (reference)"}));
  EXPECT_THAT(verify("--engine reference"), exits(0, {"oracle: the CPU reference (cpu)"}));
  EXPECT_THAT(verify("--verification-mode golden"), exits(2, {"One.json", "golden data"}));
  EXPECT_THAT(verify("--verification-mode gpu"), exits(2, {"needs a GPU"}));
  EXPECT_THAT(verify("--engine cuda"), exits(2, {"absent"}));
  emulate_card();
  EXPECT_THAT(verify(kCopier), exits(0, {"oracle: the GPU reference (cuda)"}));
  EXPECT_THAT(verify("--engine cuda"), exits(0, {"oracle: the CPU reference (cpu)"}));
  EXPECT_THAT(verify("--engine cuda --verification-mode gpu"), exits(2, {"cannot be its own oracle"}));
  single(identity(), R"({"no_gpu_reference": true})");
  EXPECT_THAT(verify(), exits(0, {"the CPU reference"}));
  EXPECT_THAT(verify("--verification-mode gpu"), exits(2, {"no_gpu_reference"}));

  single(identity());
  ASSERT_THAT(generate(), exits(0));
  EXPECT_THAT(verify(), exits(0, {"oracle: golden data"}));
  EXPECT_THAT(verify("--verification-mode cpu"), exits(0, {"(reference) on the input files"}));
  environment["HIPDNN_TEST_VERIFICATION_MODE"] = "gpu";
  EXPECT_THAT(verify(), exits(0, {"(cuda) on the input files"}));
}

TEST_F(BundleVerify, AGpuReferenceThatDoesNotOpenGivesWayOnlyInAuto) {
  single(identity());
  fake_cards({"Fake GPU"});
  environment["TWINPROOF_MODULE_PATH"] = path("none");
  EXPECT_THAT(verify(), exits(0, {"oracle: the CPU reference", "the GPU reference (cuda) failed"}));
  EXPECT_THAT(verify("--verification-mode gpu"), exits(2, {"cuda cannot run"}));
}

TEST_F(BundleVerify, AnElementThatIsNeverWrittenFailsWhateverItShouldBe) {
  const std::string idle = engine("");
  for (const auto& [type, value] : {std::pair{"float", 0},
                                    {"fp8_e4m3_fnuz", 0},
                                    {"uint8", 0xA5},
                                    {"uint8", 0x5A},
                                    {"boolean", 0},
                                    {"boolean", 1}}) {
    single(identity(type), fmt::format(R"({{"inputs": {{"0": {{"kind": "fixed", "value": {}}}}}}})", value));
    EXPECT_THAT(verify(idle), exits(1, {"out_0"})) << type << " " << value;
    EXPECT_THAT(verify(kCopier), exits(0)) << type << " " << value;
  }
  single(identity());
  EXPECT_THAT(verify(engine("dd if=$2/tensor0.bin of=$3/tensor1.bin bs=72 count=1 conv=notrunc")),
              exits(1, {"first at [3, 0]", "never written"}));
  EXPECT_THAT(twinproof("compare out/quick_One.One/command/expected out/quick_One.One/command/outputs"),
              exits(1));
  EXPECT_THAT(shell(results().entries.at(0).replay), exits(1, {"first at [3, 0]"}));
}

TEST_F(BundleVerify, GapsBetweenElementsAreNotCompared) {
  single(with(identity("float", {2, 1}), "/tensors/1/strides", "[2, 1]"));
  floats(kOne + ".tensor0.bin", {1, 2});
  floats("answer", {1, 99, 2});
  EXPECT_THAT(verify("--table-only --engine-command 'cp answer {outputs}/tensor1.bin'"),
              exits(0, {"2 values identical"}));
}

TEST_F(BundleVerify, ACommandThatGoesWrongIsAnErrorAndOneThatRefusesASkip) {
  single(identity());
  EXPECT_THAT(verify(engine("echo out of memory >&2; exit 3")), exits(2, {"out of memory"}));
  EXPECT_THAT(read("out/quick_One.One/command/log.txt"), HasSubstr("out of memory"));
  EXPECT_THAT(verify(engine("cp $2/tensor0.bin $3/tensor1.bin; kill -KILL $$")), exits(2, {"1 error"}));
  EXPECT_THAT(verify(engine("rm $3/tensor1.bin")), exits(2, {"tensor1.bin"}));
  EXPECT_THAT(verify(engine("echo >> $3/tensor1.bin")), exits(2, {"has 97 bytes, not 96"}));
  EXPECT_THAT(verify(engine("exec sleep 100") + " --timeout 0.1"), exits(2, {"1 error"}));
  EXPECT_THAT(verify("--engine-command 'true {output}'"), exits(2, {"did you mean 'outputs'"}));
  EXPECT_THAT(verify("--engine-command ''"), exits(2, {"empty"}));
  // It gets copies, so it cannot make the oracle agree with it.
  EXPECT_THAT(verify(engine("head -c 96 /dev/zero | tee $2/tensor0.bin > $3/tensor1.bin")), exits(1));

  EXPECT_THAT(verify(engine("echo no floats; exit 77")),
              exits(2, {"SKIP", "no floats", "nothing was proved"}));
  write("t/quick/Two/Two.json", identity("half").dump());
  const std::string choosy = engine("grep -q half $1 || exit 77; cp $2/tensor0.bin $3/tensor1.bin");
  EXPECT_THAT(verify(choosy), exits(0, {"1 passed, 0 failed, 1 skipped"}));
  EXPECT_THAT(verify(choosy + " --no-skips"), exits(2, {"1 error"}));
}

TEST_F(BundleVerify, AnExpectedRejectionPassesOnlyByBeingRefused) {
  single(with(identity(), "/tensors/0/dims", "[4, 5]"), R"({"expected_rejection": true})");
  EXPECT_THAT(verify(), exits(0, {"refused", "1 passed"}));
  EXPECT_THAT(verify(engine("exit 77")), exits(0, {"1 passed"}));
  EXPECT_THAT(verify(engine("")), exits(1, {"must refuse"}));
  EXPECT_THAT(verify(engine("exit 1")), exits(2));
  write("t/quick/Two/Two.json", identity().dump());
  EXPECT_THAT(verify(engine("exit 77")), exits(2, {"nothing was proved"})) << "refusing all is no success";
}

TEST_F(BundleVerify, MetadataAndUnknownNodesLeaveTestsOutByName) {
  single(identity(), R"({"gpu_architecture": "gfx942"})");
  EXPECT_THAT(verify(), exits(2, {"SKIP", "it is for gfx942"}));
  single(identity(), R"({"enforcement_level": "buildable"})");
  EXPECT_THAT(verify(engine("")), exits(2, {"no value was compared", "nothing was proved"}));
  single(with(identity(), "/nodes/0/type", R"("GdnAttributes")"));
  EXPECT_THAT(verify(kCopier), exits(2, {"SKIP", "unverifiable", "GdnAttributes"}));
  floats(kOne + ".tensor0.bin", std::vector<float>(24, 1));
  floats(kOne + ".tensor1.bin", std::vector<float>(24, 1));
  EXPECT_THAT(verify(), exits(2, {"SKIP", "unsupported", "GdnAttributes"}));
  EXPECT_THAT(verify(kCopier), exits(0, {"1 passed"})) << "golden data needs no reference";
  fs::remove(path(kOne + ".meta.json"));
  EXPECT_THAT(verify(kCopier), exits(2, {"no One.meta.json"}));
}

TEST_F(BundleVerify, TheDefaultToleranceHoldsUnlessTheEnginesFileChangesIt) {
  EXPECT_THAT(verify(golden_and_answer({1, 2, 3, -4}, {1.000019F, 2, 3, -4}) + " --table-only"), exits(0));
  const std::string off = golden_and_answer({1, 2, 3, -4}, {1.000021F, 2, 3, -4});
  EXPECT_THAT(verify(off), exits(1, {"first at [0]"}));
  const auto bound = [](const char* filter, double atol) {
    return fmt::format("[[tolerance_overrides]]\nfilters = ['{}']\natol = {}\nrtol = 0\n", filter, atol);
  };
  EXPECT_THAT(verify(off + config(bound("*", 0) + bound("*.One", 1e-4) + bound("*.Two", 0))), exits(0));
  EXPECT_THAT(verify(off + config(bound("*.One", 1e-4) + bound("*", 0))), exits(1));
  EXPECT_THAT(verify(off + config(bound("*", 5))), exits(0, {"too loose"}));
  EXPECT_THAT(verify(off + config(bound("*", 5)) + " --audit"), exits(1, {"too loose"}));

  const std::string rms = "[[validator_overrides]]\nfilters = ['*']\nvalidator = 'rms'\n";
  EXPECT_THAT(verify(off + config(rms + "tensors = ['out*']\nrms_threshold = 3e-6")), exits(0));
  EXPECT_THAT(verify(off + config(rms + "tensors = ['out*']\nrms_threshold = 2e-6")), exits(1));
  EXPECT_THAT(verify(off + config(rms + "tensors = ['y']\nrms_threshold = 1")), exits(1));
  const std::string skip = "[[test_skips]]\nfilters = ['*']\nreason = 'known'\n";
  EXPECT_THAT(verify(off + config(skip)), exits(2, {"SKIP", "known"}));
  EXPECT_THAT(verify(off + config(skip + "platforms = ['windows']\n" + skip + "archs = ['gfx90a']")),
              exits(1));
  EXPECT_THAT(verify(off + config(bound("*", -1))), exits(2, {"engine.toml: line 5: atol"}));
  EXPECT_THAT(verify(off + config("[[test_skip]]")), exits(2, {"line 3", "did you mean 'test_skips'"}));
}

TEST_F(BundleVerify, GoldenDataIsNoExcuseFromTheProbesAndTheFailingOneKeepsItsFiles) {
  const std::string replay = golden_and_answer({1, 2, 3, -4}, {1, 2, 3, -4});
  EXPECT_THAT(verify(replay + " --verification-mode golden"),
              exits(1, {"with in_0 divided by 4096, out_0 is off"}));
  floats("small", {0x1p-12F, 0x2p-12F, 0x3p-12F, -0x4p-12F});
  EXPECT_EQ(read("out/quick_One.One/command/inputs/tensor0.bin"), read("small"));
  EXPECT_EQ(read("out/quick_One.One/command/expected/tensor1.bin"), read("small"));
  EXPECT_THAT(verify(engine("cmp -s $2/tensor0.bin answer || exit 3; cp answer $3/tensor1.bin")),
              exits(2, {"with in_0 divided by 4096, the engine command exited"}));
  EXPECT_THAT(verify(kCopier), exits(0, {"4 value probes passed"}));
  single(identity("float", {4}), R"({"no_cpu_reference": true})");
  EXPECT_THAT(verify(replay), exits(0, {"the tolerance decides alone"}));
}

TEST_F(BundleVerify, RoundingMayDecideAloneWhereAReferenceCoversTheGraph) {
  golden_and_answer({1, 2, 3, -4}, {});
  floats(kOne + ".tensor1.bin", {1, 2, 3, -4.001F});
  EXPECT_THAT(verify(kCopier), exits(1, {"first at [3]", "rounding explains the errors"}));
  const std::string alone =
      config("[[validator_overrides]]\nfilters = ['*']\ntensors = ['*']\nvalidator = 'rounding'");
  EXPECT_THAT(verify(kCopier + alone), exits(0, {"within rounding"}));
  EXPECT_THAT(verify(kCopier + alone + " --table-only"), exits(1, {"first at [3]"}));
  EXPECT_THAT(verify(engine("") + alone), exits(1, {"NaN"}));
  single(with(identity("float", {4}), "/nodes/0/softcap", "1"));
  EXPECT_THAT(verify(kCopier + alone), exits(1, {"first at [3]"}));
}

TEST_F(BundleVerify, ValuesThatAreNotFiniteFailEvenWhereBothSidesAgree) {
  const std::string lenient = config(
      "[[validator_overrides]]\nfilters = ['*']\ntensors = ['*']\nvalidator = "
      "'allclose_matching_infinities'");
  const std::vector<float> infinite = {1, 2, -INFINITY, 3};
  EXPECT_THAT(verify(golden_and_answer(infinite, infinite)), exits(1, {"-inf at [2]"}));
  EXPECT_THAT(verify(golden_and_answer(infinite, infinite) + lenient), exits(0));
  EXPECT_THAT(verify(golden_and_answer(infinite, {1, 2, INFINITY, 3}) + lenient), exits(1));
  EXPECT_THAT(verify(golden_and_answer({1, NAN, 2, 3}, {1, NAN, 2, 3}) + lenient), exits(1, {"nan at [1]"}));
}

TEST_F(BundleVerify, GoldenDataMustBeWhatItsPointerSaysAndCanBePulled) {
  single(identity());
  ASSERT_THAT(generate(), exits(0));
  write(".dvc/config", "[core]\nremote = folder\n['remote \"folder\"']\nurl = ../remote\n");
  ASSERT_THAT(execute({"git", "init", "-q"}), exits(0));
  for (const char* tensor : {".tensor0.bin", ".tensor1.bin"})
    write("remote/files/md5/" + dvc::md5_of(read(kOne + tensor)).insert(2, "/"), read(kOne + tensor));
  write(kOne + ".tensor0.bin", std::string(96, '\0'));
  write(kOne + ".tensor1.bin", std::string(96, '\0'));
  EXPECT_THAT(verify(), exits(2, {"One.tensor0.bin has the md5", "One.tensors.dvc says"}));
  ASSERT_THAT(shell("rm t/quick/One/*.bin"), exits(0));
  EXPECT_THAT(verify(), exits(2, {"not pulled", "bundle pull"}));
  EXPECT_THAT(verify("--pull"), exits(0, {"oracle: golden data", "1 passed"}));
  ASSERT_THAT(shell("rm -r t/quick/One/*.bin .dvc/cache remote/*"), exits(0));
  EXPECT_THAT(verify("--pull"), exits(2, {"not pulled"}));
}

TEST_F(BundleVerify, ShardsThatSawDifferentPointersOfASweepDoNotMerge) {
  sweep(identity(), R"({"id": "a", "metadata": {}}, {"id": "b", "metadata": {}})");
  ASSERT_THAT(generate(), exits(0));
  ASSERT_THAT(twinproof("bundle verify t --device none --shard 1/2 --out s1"), exits(0));
  write("t/quick/Many/golden/a/tensors.dvc", read("t/quick/Many/golden/a/tensors.dvc") + "desc: newer\n");
  ASSERT_THAT(twinproof("bundle verify t --device none --shard 2/2 --out s2"), exits(0));
  EXPECT_THAT(twinproof("merge s1 s2 --out merged"), exits(2, {"plans differ"}));
}

TEST_F(BundleVerify, AResultFolderMayLieInTheTreeButNotHideATest) {
  single(identity());
  EXPECT_THAT(twinproof("bundle verify t --device none --out t/quick"), exits(2, {"is no result folder"}));
  EXPECT_THAT(twinproof("bundle verify t --device none --out t/results"), exits(0));
  EXPECT_THAT(twinproof("bundle list t"), exits(0, {"1 test\n"}));
}

TEST_F(BundleVerify, WhateverRunsOnADeviceHoldsItsLock) {
  single(identity());
  emulate_card();
  ASSERT_THAT(verify("--engine cuda"), exits(0));
  const report::DeviceRecord card = results().host.backends.at("cuda").device.value();
  EXPECT_THAT(verify(engine(fmt::format("! flock -n locks/{} true && [ $CUDA_VISIBLE_DEVICES = {} ] && "
                                        "cp $2/tensor0.bin $3/tensor1.bin",
                                        card.lock, card.uuid))),
              exits(0));
  const auto beside_a_holder = [&](const std::string& command) {
    return shell(fmt::format("exec 9>> locks/{}; flock 9; twinproof bundle {} t --lock-wait 0.05 9>&-",
                             card.lock, command));
  };
  for (const char* command :
       {"verify --engine cuda", "verify --verification-mode gpu", "generate --engine cuda"})
    EXPECT_THAT(beside_a_holder(command), exits(2, {card.lock})) << command;
  EXPECT_THAT(beside_a_holder("verify --verification-mode cpu"), exits(0));
}

TEST_F(BundleVerify, AnInterruptedRunStillReportsEveryTest) {
  sweep(identity(), R"({"id": "a", "metadata": {}}, {"id": "b", "metadata": {}})");
  auto running =
      start("kit", "twinproof bundle verify t --out out" + engine("echo $$ > engine.pid; exec sleep 100"));
  const int engine_pid = pid_of("engine");
  ::kill(pid_of("kit"), SIGTERM);
  EXPECT_THAT(running.get(), exits(2, {"interrupted"}));
  EXPECT_EQ(results().count(Verdict::kError), 2U);
  EXPECT_FALSE(is_running(engine_pid));
}

}  // namespace
}  // namespace twinproof::test::bundle_verify
