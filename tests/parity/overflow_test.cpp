// Parity cannot see an accumulator that wraps in every backend alike. But a periodic picture scores the same
// at any size, so the harshest ones are scored at 8K and at a size where nothing can overflow.
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/parity/cases.h"
#include "kernels/video/metrics/ssimulacra2/ssimulacra2.h"
#include "kernels/video/metrics/table.h"
#include "support/sandbox.h"

namespace twinproof::test::overflow {
namespace {

using parity::Content;

/// The noise of ssimulacra2's recursive blur grows with the length of a line, so its score does depend on the
/// size. But it counts the totals that are out of range, which make the score NaN, and a column adds less
/// than one limb to each sum, so that 8K's columns cannot fill a word.
bool counts_its_own_range(const video::MetricInfo& info) { return info.name == "ssimulacra2"; }

class Picture {
 public:
  explicit Picture(const parity::Fixture& fixture) : fixture_(fixture), pair_(fixture.frame(0)) {}

  bool suits(const video::MetricInfo& info) const { return parity::Case{fixture_}.is_accepted_by(info); }

  /// In the frame before, the two pictures changed places.
  video::Scores scores(const video::MetricInfo& info) const {
    // Its automatic down-scale would make another picture of the large one.
    const auto metric =
        parity::Case{fixture_, info.name == "float_ssim" ? Words{"scale=1"} : Words{}}.configure(info);
    video::Frames frames;
    for (int plane = 0; plane < video::kPlanes; ++plane) {
      const auto view = [&](int side) {
        return video::Plane{pair_[side][plane].data(),
                            static_cast<ptrdiff_t>(fixture_.format.row_bytes(plane)),
                            fixture_.format.plane_size(plane)};
      };
      frames[0].reference[plane] = frames[1].distorted[plane] = view(0);
      frames[0].distorted[plane] = frames[1].reference[plane] = view(1);
    }
    video::Scores scores;
    video::ScoreWriter writer(scores, "");
    std::vector<video::Sum> sums(metric->sum_names().size());
    const int history = metric->needs().history;
    if (history > 0) metric->score(0, sums, writer);
    metric->simd()->sum(frames, sums);
    metric->score(history, sums, writer);
    metric->finish(writer);
    if (counts_its_own_range(info)) {
      EXPECT_LT(std::ranges::max(sums) >> video::ssimulacra2::kLimbBits,
                static_cast<uint64_t>(fixture_.format.size.width));
    }
    return scores;
  }

 private:
  parity::Fixture fixture_;
  parity::FramePair pair_;
};

constexpr std::array kNames = {"saturated", "blocks", "binary_noise"};

class WorstCaseAt8K : public testing::TestWithParam<Content> {};

TEST_P(WorstCaseAt8K, ScoresAsItDoesWhenSmall) {
  std::vector<video::MetricInfo> left(video::all_metrics().begin(), video::all_metrics().end());
  for (const int depth : {16, 12}) {
    const Picture small({{{1920, 1088}, depth}, GetParam()});
    const Picture large({{{7680, 4320}, depth}, GetParam()});
    std::erase_if(left, [&](const video::MetricInfo& info) {
      if (!large.suits(info)) return false;
      const video::Scores expected = small.scores(info);
      const video::Scores actual = large.scores(info);
      EXPECT_FALSE(expected.columns().empty());
      for (const auto& [key, values] : expected.columns()) {
        const double wanted = values.back();
        const double got = actual.find(key)->values.back();
        // A wrap takes at least half of a sum: 3 dB, or 20% of a cube root. Borders account for far less.
        const double allowed = key.find("psnr") != std::string::npos ? 0.5 : 0.03 * std::abs(wanted) + 0.01;
        EXPECT_TRUE(counts_its_own_range(info) ? std::isfinite(got)
                                               : got == wanted || std::abs(got - wanted) <= allowed)
            << key << ": " << got << " for " << wanted;
      }
      return true;
    });
  }
  EXPECT_TRUE(left.empty());
}

INSTANTIATE_TEST_SUITE_P(, WorstCaseAt8K,
                         testing::Values(Content::kSaturated, Content::kBlocks, Content::kBinaryNoise),
                         [](const auto& test) { return kNames[test.index]; });

}  // namespace
}  // namespace twinproof::test::overflow
