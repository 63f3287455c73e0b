// HEVC that FFmpeg decodes to a wrong picture without a word.
#include <fmt/format.h>

#include "support/sandbox.h"

namespace twinproof::test::misdecoded_test {
namespace {

class Misdecoded : public Sandbox {
 protected:
  void SetUp() override {
    NEEDS(is_installed("ffmpeg"), "install ffmpeg");
    if (!fs::exists(built("../lib/twinproof/twinproof-ffmpeg.so"))) GTEST_SKIP() << "no FFmpeg module";
  }

  Ran score(const std::string& file, const std::string& tools) const {
    EXPECT_THAT(shell(fmt::format("ffmpeg -v error -y -f lavfi -i testsrc2=164x148 -frames:v 8 -c:v libx265 "
                                  "-x265-params log-level=error:{} {}",
                                  tools, file)),
                exits(0));
    return twinproof(fmt::format("score -n --feature psnr -r {0} -d {0}", file));
  }
};

TEST_F(Misdecoded, IsRefusedInEveryContainer) {
  for (const char* file : {"a.mp4", "a.mkv", "a.ts", "a.hevc"})
    EXPECT_THAT(score(file, "constrained-intra=1:min-cu-size=16:tu-intra-depth=3"),
                exits(2, {file, "wrongly"}));
  EXPECT_THAT(score("b.mp4", "constrained-intra=1:min-cu-size=32:max-tu-size=8:temporal-layers=1"),
              exits(2, {"wrongly"}));
}

TEST_F(Misdecoded, NeighbouringSettingsMeetTheEncodersChecksums) {
  for (const std::string tools : {"constrained-intra=1:tu-intra-depth=3",
                                  "constrained-intra=1:min-cu-size=16", "min-cu-size=16:tu-intra-depth=3"})
    EXPECT_THAT(score("a.mp4", tools + ":hash=1"), exits(0)) << tools;
}

}  // namespace
}  // namespace twinproof::test::misdecoded_test
