#include <fmt/format.h>

#include <cmath>

#include "base/json.h"
#include "video/metrics/one_metric.h"

namespace twinproof::test::ssim_test {
namespace {

class Ssim : public OneMetric {
 protected:
  double score() const {
    EXPECT_THAT(
        twinproof("score -r r.y4m -d d.y4m -n --feature ssim --backend cpu --precision max --json -o log"),
        exits(0));
    return base::parse_json(read("log")).at("frames").at(0).at("metrics").at("ssim").get<double>();
  }
};

TEST_F(Ssim, EqualPlanesScoreExactlyOne) {
  const auto texture = [](int x, int y) { return (x * x * 701 + y * y * 1303) % 65536; };
  clips(37, 21, 16, texture, texture);
  EXPECT_EQ(score(), 1);
}

// At 16 bits the peak's square does not fit an int32_t.
TEST_F(Ssim, FlatPlanesOfAnySizeUseTheTruePeakOfTheirDepth) {
  for (const int depth : {8, 12, 16}) {
    const int a = 2 << (depth - 8);
    const int b = 5 << (depth - 8);
    const double c1 = std::pow(0.01 * ((1 << depth) - 1), 2);
    for (const int side : {1, 5, 20}) {
      clips(side, side, depth, [&](int, int) { return a; }, [&](int, int) { return b; });
      EXPECT_NEAR(score(), (2.0 * a * b + c1) / (a * a + b * b + c1), 1e-7)
          << depth << " bits, side " << side;
    }
  }
}

// These have the largest variances and the most negative covariance that there are. A row's similarity
// follows from the weights that its window gives to even and to odd rows.
TEST_F(Ssim, OppositeFullScaleStripesDoNotOverflow) {
  constexpr std::array kTaps = {2, 9, 28, 55, 68, 55, 28, 9, 2};
  constexpr int kSide = 24;
  double weighted = 0;
  double weights = 0;
  for (int y = 0; y < kSide; ++y) {
    std::array<double, 2> of_parity{};
    for (int row = std::max(y - 4, 0); row < std::min(y + 5, kSide); ++row)
      of_parity[row % 2] += kTaps[row - y + 4];
    const double weight = of_parity[0] + of_parity[1];
    const double variance = of_parity[0] * of_parity[1] / (weight * weight);
    weighted += weight * (2 * variance + 1e-4) / (1 - 2 * variance + 1e-4) * (9e-4 - 2 * variance) /
                (9e-4 + 2 * variance);
    weights += weight;
  }
  for (const int depth : {8, 10, 16}) {
    const int peak = (1 << depth) - 1;
    clips(
        kSide, kSide, depth, [&](int, int y) { return y % 2 * peak; },
        [&](int, int y) { return (1 - y % 2) * peak; });
    EXPECT_NEAR(score(), weighted / weights, 3e-7) << depth << " bits";
  }
}

}  // namespace
}  // namespace twinproof::test::ssim_test
