#include <fmt/format.h>

#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using report::Verdict;
using testing::HasSubstr;

class Vmafx : public Sandbox {
 protected:
  Vmafx() { write("twinproof.toml", base::read_file(source_folder() / "examples/vmafx/twinproof.toml")); }

  /// A checkout, a build and three cards, all stand-ins.
  void furnish() {
    fake_cards({"RTX 4090"});
    environment["HIP_VISIBLE_DEVICES"] = "0";
    script("bin/rocm_agent_enumerator", "echo gfx1036");
    environment.erase("ONEAPI_DEVICE_SELECTOR");
    script("bin/sycl-ls",
           "echo '[level_zero:gpu][level_zero:0] Level-Zero, Intel(R) Arc(TM) A380 Graphics 12.56.5 [1.6]'");
    script("bin/python3",
           R"(echo "python3 $*" >> calls.txt; [ "$TWINPROOF_HELD_LOCKS" ] && echo '3 passed in 1s')");
    script(
        "bin/docker",
        R"(echo "docker $*" >> calls.txt; case $1 in build) ls locks/sycl-build.lock.holder ;; run) exec build/tools/vmaf "$@" ;; esac)");
    script("build/tools/vmaf", base::read_file(source_folder() / "tests/stand_ins/vmaf.sh"));
    for (const char* test : {"parity", "small_border", "wide_rounding"})
      script(fmt::format("build/test/test_hip_adm_{}", test), "ls locks/hip-gfx1036.lock.holder");
    for (const char* file :
         {"python/test/resource/yuv/src01_hrc00_576x324.yuv",
          "python/test/resource/yuv/src01_hrc01_576x324.yuv", "testdata/bbb/ref_3840x2160_200f.yuv",
          "testdata/bbb/dis_3840x2160_200f.yuv", "scripts/dev/speed_gpu_parity.py"}) {
      write(file, "");
    }
  }

  /// One letter for each of the 17 entries.
  std::string verdicts_with(const std::string& fault, const std::string& flags = "") {
    environment["FAULT"] = fault;
    run("--no-timing " + flags);
    std::string letters;
    for (const report::EntryResult& entry : results().entries) letters += name_of(entry.verdict).front();
    return letters;
  }
};

TEST_F(Vmafx, ListsAndDryRunsWithNoDeviceBuildOrFixture) {
  EXPECT_EQ(std::ranges::count(twinproof("run --list").out, '\n'), 1 + 17);
  EXPECT_THAT(twinproof("run --dry-run"),
              exits(0, {"Dry run of 17 entries",
                        "docker build -f docker/Dockerfile.production-gpu --target final-oneapi2026",
                        "--frame_cnt 50", "tolerance abs 0.00334"}));
  EXPECT_FALSE(exists("build"));
  EXPECT_THAT(run("--dry-run"), exits(0));
  EXPECT_EQ(results().count(Verdict::kDryRun), 17U);
}

TEST_F(Vmafx, AllSeventeenEntriesPassAndThenMatchTheirBaseline) {
  furnish();
  ASSERT_THAT(twinproof("run --out base --reps 1"),
              exits(0, {"17 passed, 0 failed, 0 skipped", "pytest 3 passed"}));
  EXPECT_THAT(read("calls.txt"), HasSubstr("--frame_cnt 48 -n --feature motion --backend cpu\n"))
      << "the CPU without threads";
  fs::remove(path("calls.txt"));
  EXPECT_THAT(run("--baseline base --no-timing --image mine"),
              exits(0, {"17 passed", "identical to the baseline"}));
  EXPECT_THAT(read("calls.txt"),
              testing::AllOf(HasSubstr(" mine -r /clips/"), testing::Not(HasSubstr("docker build"))));
}

// The entries in order: psnr_hvs ×2, motion_v2 ×2, three twins, motion ×2, float_ssim ×2, ssimulacra2 ×2,
// cambi ×2, speed ×2, adm, the image. Those that only run the (stand-in) parity script always pass.
TEST_F(Vmafx, EachFaultFailsTheRowsThatLookForIt) {
  furnish();
  EXPECT_EQ(verdicts_with("fallback"), "FFFFFPPFFPPFFPPPF");
  EXPECT_EQ(verdicts_with("drift"), "FFFFPFFPPPPFFPPFF");
  EXPECT_EQ(verdicts_with("crash"), "EEEEEEEEEPPEEPPEE");
}

TEST_F(Vmafx, AnotherCardIsNotTakenUnderTheirLock) {
  furnish();
  fake_cards({"A100"});
  script("bin/rocm_agent_enumerator", "echo gfx942");
  script("bin/sycl-ls",
         "echo '[level_zero:gpu][level_zero:0] Level-Zero, Intel(R) Arc(TM) B580 Graphics 20.1.0 [1.6]'");
  EXPECT_EQ(verdicts_with(""), std::string(17, 'S'));
}

TEST_F(Vmafx, TheirScriptGetsTheFlagsAndItsExitTwoIsAnError) {
  furnish();
  const std::string row = "--only *CUDA-SSIMULACRA2* ";
  ASSERT_THAT(run(row + "--reps 7 --threads 5"), exits(0));
  EXPECT_THAT(read("calls.txt"), HasSubstr("--threads 5 --reps 7 --feature"));
  ASSERT_THAT(run(row + "--no-timing"), exits(0));
  EXPECT_THAT(read("calls.txt"), HasSubstr("--reps 3 --no-timing --feature"));
  script("bin/python3", "exit $FAULT");
  EXPECT_EQ(verdicts_with("1", row) + verdicts_with("2", row), "FE");
}

TEST_F(Vmafx, AnyWarningOfAFallbackFails) {
  furnish();
  fs::rename(path("build/tools/vmaf"), path("build/tools/real"));
  script("build/tools/vmaf", R"(echo "$FAULT" >&2; exec build/tools/real "$@")");
  EXPECT_EQ(verdicts_with("ready", "--only *CUDA-FLOAT-SSIM*"), "P");
  EXPECT_EQ(verdicts_with("vmaf: warning: no twin takes scale 8", "--only *CUDA-FLOAT-SSIM*"), "F");
}

TEST_F(Vmafx, ABaselineThatTheirScriptWroteServes) {
  furnish();
  ASSERT_THAT(twinproof("run --out base --no-timing --backend hip"), exits(0));
  ASSERT_THAT(shell("find base -type f ! -name nf-hip.json ! -name bbb-hip.json -delete"), exits(0));
  const std::string rows = "--backend hip --baseline base --only *MOTION-V2* --only *UPLOADS*";
  EXPECT_EQ(verdicts_with("", rows), "PP");
  EXPECT_EQ(verdicts_with("drift", rows), "FF");
}

TEST_F(Vmafx, OnlyTheTwinIsTimedUnderTheCardsLock) {
  furnish();
  fs::rename(path("build/tools/vmaf"), path("build/tools/real"));
  script(
      "build/tools/vmaf",
      R"(flock -n locks/cuda-4090.lock true; echo "$? $*" | sed 's/ .*--backend / /' >> held.txt; exec build/tools/real "$@")");
  ASSERT_THAT(run("--only *CUDA-PSNR-HVS* --reps 2 --threads 4"), exits(0));
  EXPECT_EQ(shell("sort -u held.txt").out, "0 cpu --threads 4\n1 cuda\n");
}

TEST_F(Vmafx, TwinproofScoreServesAsItsVmaf) {
  furnish();
  script("build/tools/vmaf", R"(exec twinproof score "$@" --backend cpu)");
  ASSERT_THAT(shell("twinproof fixture r d --frames 1 && cd python/test/resource/yuv && tail -c 279936 "
                    "$OLDPWD/r | tee src01_hrc00_576x324.yuv > src01_hrc01_576x324.yuv"),
              exits(0));
  EXPECT_THAT(run("--only '*MOTION-BLUR*'"), exits(0, {"2 passed"}));
}

using Saxpy = Sandbox;

TEST_F(Saxpy, BuildsAndPasses) {
  const fs::path example = source_folder() / "examples/saxpy";
  ASSERT_THAT(execute({"make", "-C", example, "NVCC=", "BUILD=" + path("build").string()}), exits(0));
  EXPECT_THAT(execute({built(), "run", example / "twinproof.toml", "--build-dir", "build", "--reps", "1"}),
              exits(0, {"100003 values identical", "1 passed, 0 failed, 1 skipped"}));
}

}  // namespace
}  // namespace twinproof::test
