#include "support/sandbox.h"

namespace twinproof::test::parity_flags_test {
namespace {

using ParityFlags = Sandbox;

TEST_F(ParityFlags, AReplayNeverPassesOnOtherCases) {
  EXPECT_THAT(twinproof("parity --operation pooling --fixture 64x64,420,8,noise,0"), exits(2, {"--metric"}));
  EXPECT_THAT(twinproof("parity --metric psnr --graph 3"), exits(2, {"--operation"}));
}

TEST_F(ParityFlags, WritesTheReportsOfARunAndResumesAndMerges) {
  const std::string parity =
      "parity --metric psnr --operation pooling --backend cpu --backend cuda --cases 2 ";
  environment["TWINPROOF_MODULE_PATH"] = path("none");
  EXPECT_THAT(twinproof(parity + "--out out"), exits(0, {"proven (2)"}));
  EXPECT_THAT(read("out/junit.xml"), testing::HasSubstr(R"(tests="4" failures="0" errors="0" skipped="2")"));
  EXPECT_THAT(twinproof(parity + "--out out --resume"), exits(0, {"psnr on cpu (kept)", "proven (2)"}));
  EXPECT_THAT(twinproof(parity + "--out out --resume --seed 2").error,
              testing::Not(testing::HasSubstr("kept")));
  for (const std::string shard : {"1", "2"})
    EXPECT_THAT(twinproof(parity + "--shard " + shard + "/2 --out s" + shard), exits(0));
  EXPECT_THAT(twinproof("merge s1 s2 --out merged"), exits(0, {"2 passed, 0 failed, 2 skipped"}));
  EXPECT_THAT(twinproof(parity + "--no-skips"), exits(2, {"ERROR psnr on cuda: --no-skips"}));
}

TEST_F(ParityFlags, WaitsForTheLockOfItsCard) {
  fake_cards({"Fake GPU"});
  const std::string hold = "twinproof lock cuda -- env -u TWINPROOF_HELD_LOCKS ";
  EXPECT_THAT(shell(hold + "twinproof parity --metric psnr --backend cuda --lock-wait 0.1"),
              exits(2, {"held by"}));
}

}  // namespace
}  // namespace twinproof::test::parity_flags_test
