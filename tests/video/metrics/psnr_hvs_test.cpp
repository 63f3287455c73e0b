#include <cmath>

#include "base/json.h"
#include "kernels/video/metrics/psnr_hvs/formulas.h"
#include "support/sandbox.h"

namespace twinproof::test::psnr_hvs_test {
namespace {

using base::Json;
using testing::ElementsAre;
using namespace video::psnr_hvs;

size_t chroma_side(size_t side) { return (side + 1) / 2; }

/// A square 8-bit 4:2:0 frame.
std::string flat(size_t side, char level) {
  std::string frame(side * side + 2 * chroma_side(side) * chroma_side(side), level);
  return frame;
}

class PsnrHvs : public Sandbox {
 protected:
  Json scores_of(int side, const std::string& reference, const std::string& distorted) const {
    write("r.yuv", reference);
    write("d.yuv", distorted);
    EXPECT_THAT(twinproof("score -r r.yuv -d d.yuv -p 420 -b 8 -w " + std::to_string(side) + " -h " +
                          std::to_string(side) + " -n --precision max --json -o log.json --feature psnr_hvs"),
                exits(0));
    return base::parse_json(read("log.json"))["frames"][0]["metrics"];
  }

  Ran run_fixture(const std::string& format) const {
    EXPECT_THAT(twinproof("fixture r.y4m d.y4m --frames 1 " + format), exits(0));
    return twinproof("score -r r.y4m -d d.y4m -n --feature psnr_hvs");
  }
};

TEST_F(PsnrHvs, RefusesAPlaneWithoutABlockAndSixteenBits) {
  EXPECT_THAT(run_fixture("--width 7 --height 8 --chroma 444"), exits(2, {"luma plane of at least 8x8"}));
  EXPECT_THAT(run_fixture("--width 16 --height 14"), exits(2, {"chroma plane of at least 8x8"}));
  EXPECT_THAT(run_fixture("--width 16 --height 16 --depth 16"), exits(2, {"at most 12 bits"}));
  EXPECT_THAT(run_fixture("--width 8 --height 8 --chroma 444 --depth 12"), exits(0));
}

// An offset is an error in DC alone, which nothing masks. The margin is for the transform's roundings.
TEST_F(PsnrHvs, AnOffsetIsWeighedByTheSensitivityToDc) {
  const Json scores = scores_of(16, flat(16, 20), flat(16, 120));
  const auto decibels = [](double sensitivity) { return 20 * std::log10(255 / (100 * sensitivity)); };
  EXPECT_NEAR(scores["psnr_hvs_y"].get<double>(), decibels(1.6193873005), 0.03);
  EXPECT_NEAR(scores["psnr_hvs_cb"].get<double>(), decibels(1.91113096927), 0.03);
  EXPECT_NEAR(scores["psnr_hvs_cr"].get<double>(), decibels(2.03871978502), 0.03);
}

TEST_F(PsnrHvs, ALargePictureLosesNoTerms) {
  EXPECT_NEAR(scores_of(1024, flat(1024, 20), flat(1024, 23))["psnr_hvs"].get<double>(),
              scores_of(16, flat(16, 20), flat(16, 23))["psnr_hvs"].get<double>(), 1e-12);
}

// Chroma of 15 × 15 has a second row and column of blocks, and of 14 × 14 it would not.
TEST_F(PsnrHvs, TheLastChromaSampleOfAnOddPictureCounts) {
  std::string distorted = flat(29, 20);
  distorted.back() = 120;
  const Json scores = scores_of(29, flat(29, 20), distorted);
  EXPECT_TRUE(scores["psnr_hvs_y"].is_null());
  EXPECT_TRUE(scores["psnr_hvs_cb"].is_null());
  EXPECT_NEAR(scores["psnr_hvs"].get<double>(), scores["psnr_hvs_cr"].get<double>() + 10, 1e-12);
}

TEST(PsnrHvsFormulas, TheTransformRoundsAsDaalasDoes) {
  EXPECT_THAT(scalar::transform({10, 200, 33, 47, 255, 0, 91, 128}),
              ElementsAre(271, -25, -27, -17, 41, -169, -150, 75));
  EXPECT_THAT(scalar::transform({-7, 3, -120, 55, -1, -64, 19, -33}),
              ElementsAre(-53, -4, -4, 24, 62, 33, -113, -43));
}

TEST(PsnrHvsFormulas, SpreadIsExactAtTheEndsOfTwelveBits) {
  constexpr int kPeak = 4095;
  for (int white = 0; white <= 16; ++white)
    EXPECT_EQ(scalar::spread({white * kPeak, white * kPeak * kPeak}), white * (16 - white) * kPeak * kPeak)
        << white;
}

}  // namespace
}  // namespace twinproof::test::psnr_hvs_test
