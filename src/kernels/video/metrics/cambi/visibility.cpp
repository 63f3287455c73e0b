#include "kernels/video/metrics/cambi/visibility.h"

#include "numeric/elementary.h"

namespace twinproof::video::cambi {
namespace {

using numeric::pow;

// The limited range at 10 bits.
constexpr int kBlack = 64;
constexpr int kWhite = 940;

/// In cd/m², by code, from kBlack on.
using Luminances = std::array<double, kWhite + 1>;

/// ITU-R BT.1886, on a display of 0.01 to 300 cd/m².
double bt1886(double signal) {
  constexpr double kGamma = 2.4;
  const double white = pow(300, 1 / kGamma);
  const double black = pow(0.01, 1 / kGamma);
  return pow(white - black, kGamma) * pow(signal + black / (white - black), kGamma);
}

/// SMPTE ST 2084.
double pq(double signal) {
  const double p = pow(signal, 1 / 78.84375);
  return 10000 * pow(std::max(p - 0.8359375, 0.0) / (18.8515625 - 18.6875 * p), 1 / 0.1593017578125);
}

template <double (*kTransfer)(double)>
const Luminances& luminances() {
  static const Luminances kTable = [] {
    Luminances table{};
    for (int code = kBlack; code <= kWhite; ++code)
      table[code] = kTransfer(1.0 * (code - kBlack) / (kWhite - kBlack));
    return table;
  }();
  return kTable;
}

/// The order of the cases matters for PQ, whose relative step is not monotonic.
int brightest_visible(const Luminances& luminance, int step, double just_visible) {
  const auto visible = [&](int code) {
    return luminance[code + step] - luminance[code] > just_visible * luminance[code];
  };
  if (!visible(kBlack)) return 0;
  if (visible(kWhite - 1 - step) && visible(kWhite - step)) return 1023;
  int code = kBlack;
  while (visible(code)) ++code;
  return code - 1;
}

int darkest_visible(const Luminances& luminance, double least) {
  int code = kBlack;
  while (code < kWhite && luminance[code] < least) ++code;
  return code == kBlack ? 0 : code;
}

/// A step's weight is the number of these that it reaches.
constexpr std::array kHeavierFrom = {1, 2, 3, 4, 6, 8, 12, 16, 23};

}  // namespace

Steps visible_steps(int count, Transfer transfer, double just_visible, double least_luminance) {
  const Luminances& luminance = transfer == Transfer::kPq ? luminances<pq>() : luminances<bt1886>();
  const int lower_limit = darkest_visible(luminance, least_luminance);
  Steps steps{.count = count};
  for (int d = 1; d <= count; ++d) {
    const int darkest = std::max(lower_limit + 1 - d - count, 0);
    const int brightest = brightest_visible(luminance, d, just_visible);
    const auto weight = std::ranges::upper_bound(kHeavierFrom, d) - kHeavierFrom.begin();
    steps.of_size[d] = {static_cast<int16_t>(darkest), static_cast<int16_t>(brightest),
                        static_cast<float>(weight)};
    steps.darkest = std::min(steps.darkest, darkest);
    steps.brightest = std::max(steps.brightest, brightest);
  }
  return steps;
}

}  // namespace twinproof::video::cambi
