#include "support/sandbox.h"

namespace twinproof::test::parity_flags_test {
namespace {

using ParityFlags = Sandbox;

TEST_F(ParityFlags, AReplayNeverPassesOnOtherCases) {
  EXPECT_THAT(twinproof("parity --operation pooling --fixture 64x64,420,8,noise,0"), exits(2, {"--metric"}));
  EXPECT_THAT(twinproof("parity --metric psnr --graph 3"), exits(2, {"--operation"}));
}

}  // namespace
}  // namespace twinproof::test::parity_flags_test
