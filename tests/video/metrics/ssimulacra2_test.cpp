#include <cmath>
#include <limits>

#include "base/json.h"
#include "kernels/video/metrics/ssimulacra2/formulas.h"
#include "support/sandbox.h"

namespace twinproof::test::ssimulacra2_test {
namespace {

using namespace video::ssimulacra2;
using testing::ElementsAre;

class Ssimulacra2 : public Sandbox {
 protected:
  /// Scores a grey frame against another.
  Ran run_greys(int width, int height, int reference, int distorted, const std::string& flags = "") const {
    const auto pixels = static_cast<size_t>(width) * height;
    const std::string chroma(2 * pixels, '\x80');
    write("r.yuv", std::string(pixels, static_cast<char>(reference)) + chroma);
    write("d.yuv", std::string(pixels, static_cast<char>(distorted)) + chroma);
    return twinproof("score -r r.yuv -d d.yuv -p 444 -b 8 -w " + std::to_string(width) + " -h " +
                     std::to_string(height) + " -n --precision max --json -o log.json --feature ssimulacra2" +
                     flags);
  }

  double score_greys(int side, int reference, int distorted, const std::string& flags = "") const {
    EXPECT_THAT(run_greys(side, side, reference, distorted, flags), exits(0));
    return base::parse_json(read("log.json"))["frames"][0]["metrics"]["ssimulacra2"].get<double>();
  }
};

TEST_F(Ssimulacra2, RefusesWhatItCannotScore) {
  EXPECT_THAT(run_greys(7, 8, 0, 255), exits(2, {"at least 8x8"}));
  EXPECT_THAT(run_greys(8, 7, 0, 255), exits(2, {"at least 8x8"}));
  EXPECT_THAT(run_greys(65537, 8, 0, 255), exits(2, {"at most 65536 columns"}));
  EXPECT_THAT(run_greys(8, 8, 0, 255, "=yuv_matrix=6"), exits(2, {"yuv_matrix"}));
  EXPECT_LT(score_greys(8, 0, 255), 100);
}

TEST_F(Ssimulacra2, EqualPicturesScoreExactly100) {
  for (const int grey : {0, 77, 255}) EXPECT_EQ(score_greys(40, grey, grey), 100) << grey;
}

TEST_F(Ssimulacra2, OnlyTheFullRangeSeesAboveWhite) {
  EXPECT_EQ(score_greys(40, 240, 255), 100);
  EXPECT_EQ(score_greys(40, 240, 255, "=yuv_matrix=1"), 100);
  EXPECT_LT(score_greys(40, 240, 255, "=yuv_matrix=2"), 100);
  EXPECT_LT(score_greys(40, 240, 255, "=yuv_matrix=3"), 100);
}

// The equivalent FIR filter would give 96.55.
TEST_F(Ssimulacra2, KeepsTheRoundingNoiseOfTheRecursion) {
  for (const std::string backend : {"reference", "cpu"})
    EXPECT_NEAR(score_greys(200, 235, 234, " --backend " + backend), 90.78, 0.005) << backend;
}

TEST(Ssimulacra2Formulas, AnImpulseRingsOnAfterItHasPassed) {
  constexpr std::array kResponse = {0.00941436831F, 0.0360111147F, 0.10933537F,  0.212928593F,
                                    0.264621109F,   0.212928623F,  0.10933543F,  0.0360112041F,
                                    0.00941448007F, 1.2665987e-7F, 1.3038516e-7F};
  scalar::Oscillators oscillators{};
  for (int i = 0; i < std::ssize(kResponse); ++i)
    EXPECT_EQ(scalar::blur_step(oscillators, i == kSpan ? 1 : 0, i == 0 ? 1 : 0), kResponse[i]) << i;
}

TEST(Ssimulacra2Formulas, AColumnTotalIsHeldExactlyOrCounted) {
  for (int exponent = kUnitExponent + 23; exponent < 40; ++exponent) {
    const float total = std::ldexp(0x1.fedcbap0F, exponent);
    const auto words = words_of(total);
    double value = 0;
    for (int limb = 0; limb < kLimbs; ++limb)
      value += std::ldexp(static_cast<double>(words[limb]), kUnitExponent + limb * kLimbBits);
    EXPECT_EQ(value, total) << exponent;
    EXPECT_EQ(words[kLimbs], 0);
  }
  EXPECT_THAT(words_of(0), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(words_of(0x1.fp-104F), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(words_of(0x1p40F), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(words_of(std::numeric_limits<float>::infinity()), ElementsAre(0, 0, 0, 1));
}

}  // namespace
}  // namespace twinproof::test::ssimulacra2_test
