#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test::ciede_test {
namespace {

using std::numbers::pi;

using Lab = std::array<double, 3>;

/// Of 16-bit Y, Cb and Cr.
Lab lab_of(const std::vector<int>& pixel) {
  const double k = 256;
  const double y = (pixel[0] / k - 16) / 219;
  const double u = (pixel[1] / k - 128) / 224;
  const double v = (pixel[2] / k - 128) / 224;
  const auto linear = [](double t) {
    return t > 10.0 / 255 ? std::pow((t + 0.055) / 1.055, 2.4) : t / 12.92;
  };
  const auto phi = [](double t) { return t > 216.0 / 24389 ? std::cbrt(t) : (t * 24389 / 27 + 16) / 116; };
  const double r = linear(y + 1.28033 * v);
  const double g = linear(y - 0.21482 * u - 0.38059 * v);
  const double b = linear(y + 2.12798 * u);
  const double fx = phi((0.4124564390896921 * r + 0.357576077643909 * g + 0.18043748326639894 * b) / 0.95047);
  const double fy = phi(0.21267285140562248 * r + 0.715152155287818 * g + 0.07217499330655958 * b);
  const double fz =
      phi((0.019333895582329317 * r + 0.119192025881303 * g + 0.9503040785363677 * b) / 1.08883);
  return {116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)};
}

/// CIEDE2000 as libvmaf defines it: with angles, in double. It shares nothing with the kernels' formulas.
double textbook_difference(const Lab& p, const Lab& q) {
  const auto w = [](double c) { return std::sqrt(std::pow(c, 7) / (std::pow(c, 7) + std::pow(25, 7))); };
  const auto angle = [](double b, double a) { return std::fmod(std::atan2(b, a) + 2 * pi, 2 * pi); };
  const double stretch = 1.5 - w((std::hypot(p[1], p[2]) + std::hypot(q[1], q[2])) / 2) / 2;
  const double c1 = std::hypot(p[1] * stretch, p[2]);
  const double c2 = std::hypot(q[1] * stretch, q[2]);
  const double h1 = angle(p[2], p[1] * stretch);
  const double h2 = angle(q[2], q[1] * stretch);
  const double c = (c1 + c2) / 2;
  const double h = (h1 + h2) / 2 + (std::abs(h2 - h1) > pi ? pi : 0);
  const double t = 1 - 0.17 * std::cos(h - pi / 6) + 0.24 * std::cos(2 * h) +
                   0.32 * std::cos(3 * h + pi / 30) - 0.2 * std::cos(4 * h - 7 * pi / 20);
  const double squared = std::pow((p[0] + q[0]) / 2 - 50, 2);
  const double lightness = (q[0] - p[0]) / (0.65 * (1 + 0.015 * squared / std::sqrt(20 + squared)));
  const double chroma = (c2 - c1) / (1 + 0.045 * c);
  const double hue =
      2 * std::sqrt(c1 * c2) * std::sin(std::remainder(h2 - h1, 2 * pi) / 2) / (4 * (1 + 0.015 * c * t));
  const double rotation = -2 * w(c) * std::sin(pi / 3 * std::exp(-std::pow((h * 180 / pi - 275) / 25, 2)));
  return std::sqrt(lightness * lightness + chroma * chroma + hue * hue + rotation * chroma * hue);
}

class Ciede : public Sandbox {
 protected:
  /// Each frame's mean difference, for planar samples in a format given by its Y4M tags.
  std::vector<double> differences(const std::string& tags, const std::vector<std::vector<int>>& reference,
                                  const std::vector<std::vector<int>>& distorted) const {
    for (const auto& [name, frames] : {std::pair{"r.y4m", &reference}, {"d.y4m", &distorted}}) {
      std::string bytes = "YUV4MPEG2 " + tags + "\n";
      for (const auto& frame : *frames) {
        bytes += "FRAME\n";
        for (const int sample : frame) {
          bytes += static_cast<char>(sample);
          if (tags.ends_with("p16")) bytes += static_cast<char>(sample >> 8);
        }
      }
      write(name, bytes);
    }
    EXPECT_THAT(
        twinproof("score -r r.y4m -d d.y4m -n --feature ciede --backend cpu --precision max --json -o log"),
        exits(0));
    const base::Json log = base::parse_json(read("log"));
    std::vector<double> means;
    for (const auto& frame : log.at("frames")) {
      const auto& score = frame.at("metrics").at("ciede2000");
      means.push_back(score.is_null() ? 0 : std::pow(10, (45 - score.get<double>()) / 20));
    }
    return means;
  }
};

TEST_F(Ciede, BlueFarAndOutOfGamutPixelsGiveLibvmafsDifferences) {
  EXPECT_THAT(differences("W1 H1 C444", {{60, 200, 110}, {120, 130, 170}, {20, 60, 70}},
                          {{64, 190, 125}, {118, 150, 160}, {250, 240, 30}}),
              testing::Pointwise(testing::DoubleNear(1e-4), {2.32164931, 5.85875273, 138.160324}));
}

TEST_F(Ciede, EveryKindOfPixelFollowsTheTextbookFormula) {
  std::mt19937 random(1);
  const auto code = [&] { return static_cast<int>(random() >> 16); };
  const auto near = [&](int c) { return std::clamp(c + code() / 32 - 1024, 0, 65535); };
  const auto corner = [](int n) { return std::vector{n % 2 * 65535, n / 2 % 2 * 65535, n / 4 * 65535}; };
  std::vector<std::vector<int>> reference;
  std::vector<std::vector<int>> distorted;
  for (int n = 0; n < 64; ++n) {
    reference.push_back(corner(n / 8));
    distorted.push_back(corner(n % 8));
  }
  for (int n = 0; n < 1500; ++n) {
    const std::vector any = {code(), code(), code()};
    reference.push_back(any);
    if (n % 3 == 0) distorted.push_back({code(), code(), code()});
    if (n % 3 == 1) distorted.push_back({near(any[0]), near(any[1]), near(any[2])});
    if (n % 3 == 2) distorted.push_back({any[0], 32768, 32768});
  }
  const std::vector<double> got = differences("W1 H1 C444p16", reference, distorted);
  ASSERT_EQ(got.size(), reference.size());
  for (size_t n = 0; n < got.size(); ++n) {
    EXPECT_NEAR(got[n], textbook_difference(lab_of(reference[n]), lab_of(distorted[n])), 2e-4)
        << "pixel " << n;
  }
}

TEST_F(Ciede, EqualPicturesScoreInfinity) {
  const std::vector<std::vector<int>> frames = {{0, 0, 0}, {90, 128, 128}, {60, 200, 110}, {255, 255, 255}};
  EXPECT_THAT(differences("W1 H1 C444", frames, frames), testing::ElementsAre(0, 0, 0, 0));
}

TEST_F(Ciede, ChromaIsRepeatedAlongTheSubsampledAxesAndOddSizesRoundUp) {
  const auto difference = [&](const std::string& layout, const std::vector<int>& cb) {
    std::vector<int> grey(9 + 2 * cb.size(), 128);
    std::vector<int> tinted = grey;
    std::ranges::copy(cb, tinted.begin() + 9);
    return differences("W3 H3 C" + layout, {grey}, {tinted});
  };
  EXPECT_EQ(difference("422", {10, 50, 90, 130, 170, 210}),
            difference("444", {10, 10, 50, 90, 90, 130, 170, 170, 210}));
  EXPECT_EQ(difference("420", {10, 50, 90, 210}), difference("444", {10, 10, 50, 10, 10, 50, 90, 90, 210}));
}

}  // namespace
}  // namespace twinproof::test::ciede_test
