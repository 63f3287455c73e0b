// Which runs are so short that the program opens its card in the quickest way.
#include "kernels/video/metrics/table.h"
#include "kernels/video/score.h"
#include "support/sandbox.h"

namespace twinproof::test::brief_test {
namespace {

using Brief = Sandbox;

TEST_F(Brief, IsARunOfFewFramesThatDoesNotLoop) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 32 --height 32 --frames 1001"), exits(0));
  const auto is_brief = [&](video::ClipSelection clips) {
    bool was_told = false;
    clips.paths = {path("r.y4m"), path("d.y4m")};
    video::score({.clips = clips,
                  .features = {"psnr"},
                  .predict = false,
                  .device = {"cpu"},
                  .if_brief = [&] { was_told = true; }},
                 video::all_metrics());
    return was_told;
  };
  EXPECT_TRUE(is_brief({.count = 1000}));
  EXPECT_FALSE(is_brief({}));
  EXPECT_FALSE(is_brief({.skip = {999, 999}, .count = 2}));
  EXPECT_FALSE(is_brief({.count = 2, .loop = true}));
}

}  // namespace
}  // namespace twinproof::test::brief_test
