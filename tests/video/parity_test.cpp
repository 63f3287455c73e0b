// Every twin against its reference, sum by sum, on each backend that can run here.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "support/sums.h"
#include "video/metric.h"
#include "video/y4m.h"

namespace twinproof::test {
namespace {

using video::Chroma;
using video::Format;

struct Gate {
  int least_side;
  std::vector<std::string> option_sets;
};

const std::map<std::string, Gate>& gates() {
  static const std::map<std::string, Gate> kGates = {
      {"adm",
       {17,
        {"adm_enhn_gain_limit=1", "adm_enhn_gain_limit=1.2", "adm_skip_scale0=true", "adm_skip_aim=true",
         "adm_csf_mode=2:adm_enhn_gain_limit=7",
         "adm_csf_mode=1:adm_csf_scale=0.002893:adm_csf_diag_scale=0.001586"}}},
      {"motion", {3, {"motion_five_frame_window=true"}}},
      {"psnr", {1, {"enable_chroma=false"}}},
      {"vif",
       {16,
        {"vif_enhn_gain_limit=1", "vif_enhn_gain_limit=1.1", "vif_skip_scale0=true", "enable_chroma=true"}}},
  };
  return kGates;
}

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  for (const video::MetricInfo& info : video::all_metrics()) names.emplace_back(info.name);
  return names;
}

class Parity : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& metric() { return std::get<0>(GetParam()); }
  static const std::string& backend() { return std::get<1>(GetParam()); }

  void SetUp() override {
    ASSERT_TRUE(gates().contains(metric())) << "a new metric needs a line in gates()";
    if (const auto reason = why_absent(backend())) GTEST_SKIP() << *reason;
  }

  static const Gate& gate() { return gates().at(metric()); }

  /// Returns whether any sum was other than zero.
  static bool expect_identical(const TestClip& clip, const std::string& options = "") {
    const std::vector<std::string> features = {metric() + "=" + options};
    const auto expected = sums_of(clip, features, "reference");
    EXPECT_THAT(sums_of(clip, features, backend()), testing::ContainerEq(expected)) << options;
    return std::ranges::any_of(expected, [](const NamedSum& sum) { return sum.value != 0; });
  }

  static void expect_identical_on_noise(const Format& format, uint32_t seed) {
    SCOPED_TRACE(video::y4m_header(format));
    // The distorted picture is the reference with a little noise, so that every kind of term occurs.
    const int top = (1 << format.depth) - 1;
    const TestClip clip(format, 2, [&](int side, int frame, int plane, int x, int y) {
      std::minstd_rand random((seed * 7919 + frame * 104729 + plane * 31 + x * 1009 + y * 65537) *
                              2654435761U);
      random.discard(2);
      const int value = static_cast<int>(random() % (top + 1));
      return side == 0
                 ? value
                 : std::clamp(value + static_cast<int>(random() % (top / 4)) - top / 8 + (x + y == 0 ? 1 : 0),
                              0, top);
    });
    EXPECT_TRUE(expect_identical(clip));
  }
};

TEST_P(Parity, EveryDepthAndChromaFormat) {
  for (const int depth : {8, 10, 12, 16}) {
    for (const Chroma chroma : {Chroma::k420, Chroma::k422, Chroma::k444}) {
      const Format format{{67 + depth, 39}, depth, chroma};
      SCOPED_TRACE(video::y4m_header(format));
      EXPECT_TRUE(expect_identical(TestClip(format, 2, depth)));
    }
  }
}

TEST_P(Parity, EveryOption) {
  const TestClip clip({{150, 70}, 10}, 4);
  for (const std::string& options : gate().option_sets) EXPECT_TRUE(expect_identical(clip, options));
}

TEST_P(Parity, SmallestSizes) {
  const int least = gate().least_side;
  for (int i = 0; i < 20; ++i)
    expect_identical_on_noise({{least + i, least + (i * 7) % 20}, i % 2 == 0 ? 8 : 16}, i);
}

TEST_P(Parity, WidthsAroundVectorsAndTiles) {
  for (const int edge : {64, 122, 152, 240, 248, 252, 480, 496, 960}) {
    for (const int width : {edge - 1, edge, edge + 1, edge + 2})
      expect_identical_on_noise({{width, 19}, width % 3 == 0 ? 12 : 8}, width);
  }
}

TEST_P(Parity, HeightsAroundTiles) {
  for (const int edge : {28, 32, 64, 118, 128, 240}) {
    for (const int height : {edge - 1, edge, edge + 1, edge + 2})
      expect_identical_on_noise({{21, height}, height % 3 == 0 ? 10 : 8}, height);
  }
}

TEST_P(Parity, ManyTiles) { EXPECT_TRUE(expect_identical(TestClip({{1001, 263}}, 2))); }

TEST_P(Parity, ExtremePictures) {
  const std::map<std::string, std::function<bool(int, int, int, int)>> patterns = {
      {"black against white", [](int side, int frame, int, int) { return (side + frame) % 2 == 1; }},
      {"white against white", [](int, int, int, int) { return true; }},
      {"opposite chequers",
       [](int side, int frame, int x, int y) { return (side + frame + x + y) % 2 == 1; }},
      {"equal stripes", [](int, int frame, int x, int) { return (x / 2 + frame) % 2 == 1; }},
      {"opposite blocks",
       [](int side, int frame, int x, int y) { return (side + frame + x / 4 + y / 4) % 2 == 1; }},
      {"shifted blocks",
       [](int side, int frame, int x, int y) { return ((x + side + frame) / 8 + y / 16) % 2 == 1; }},
      {"binary noise",
       [](int side, int frame, int x, int y) {
         return (x * x * 31 + y * y * 17 + x * y * (3 + side) + frame * x) % 7 < 3;
       }},
  };
  for (const auto& [name, is_white] : patterns) {
    for (const int depth : {8, 16}) {
      SCOPED_TRACE(name + " at " + std::to_string(depth) + " bits");
      expect_identical(
          TestClip({{70, 50}, depth}, 2, [&, &white = is_white](int side, int frame, int, int x, int y) {
            return white(side, frame, x, y) ? (1 << depth) - 1 : 0;
          }));
    }
  }
}

TEST_P(Parity, OnlyTheLastRowAndColumnChange) {
  EXPECT_TRUE(expect_identical(TestClip({{64, 64}}, 2, [](int side, int frame, int, int x, int y) {
    return side == 0 && frame == 1 && (x == 63 || y == 63) ? 255 : 0;
  })));
}

TEST_P(Parity, OnlyTheLowBitsOfTheLowerHalfChange) {
  for (const int depth : {10, 12, 16}) {
    EXPECT_TRUE(expect_identical(TestClip({{64, 64}, depth}, 2, [](int side, int frame, int, int x, int y) {
      return 512 + (y >= 32 ? (x * (frame + 1) + side * y) % 4 : 0);
    })));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Parity,
    testing::Combine(testing::ValuesIn(metric_names()),
                     testing::Values("avx512", "avx2", "sse4", "emu128", "emulated32", "emulated64", "cuda")),
    [](const auto& test) { return std::get<0>(test.param) + "_" + std::get<1>(test.param); });

class Pipeline : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
  }

  static std::vector<std::string> features() {
    return {"adm", "motion", "motion=motion_five_frame_window=true", "psnr", "vif"};
  }
};

TEST_P(Pipeline, ThreadCountChangesNothingWhenBuffersAreReused) {
  const TestClip clip({{37, 21}}, 40);
  const auto expected = sums_of(clip, features(), "reference", 1);
  for (const int threads : {1, 2, 3, 16})
    EXPECT_THAT(sums_of(clip, features(), GetParam(), threads), testing::ContainerEq(expected)) << threads;
}

TEST_P(Pipeline, SubsamplingKeepsTheSumsOfReportedFrames) {
  const TestClip clip({{37, 21}}, 14);
  const auto reported = [](std::vector<NamedSum> sums) {
    std::erase_if(sums,
                  [](const NamedSum& sum) { return sum.frame % 3 != 0 && !sum.name.starts_with("motion"); });
    return sums;
  };
  EXPECT_THAT(reported(sums_of(clip, features(), GetParam(), 2, 3)),
              testing::ContainerEq(reported(sums_of(clip, features(), "reference"))));
}

TEST_P(Pipeline, FiftyRunsGiveOneResult) {
  const TestClip clip({{37, 21}}, 3);
  const auto first = sums_of(clip, features(), GetParam(), 4);
  for (int run = 1; run < 50; ++run)
    ASSERT_THAT(sums_of(clip, features(), GetParam(), 4), testing::ContainerEq(first)) << "run " << run;
}

INSTANTIATE_TEST_SUITE_P(, Pipeline, testing::Values("reference", "widest", "emulated32", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace twinproof::test
