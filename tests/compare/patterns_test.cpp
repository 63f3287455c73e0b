// Faults are planted in random tensors, and must be named; noise must not be.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "support/tensors.h"

namespace twinproof::test::patterns {
namespace {

using compare::Shape;
using testing::HasSubstr;

/// A random tensor of a random shape, type and distribution, and a copy of it to spoil.
class Plot {
 public:
  Plot(unsigned seed, int least_axes) : random_(seed) {
    const int axes = between(least_axes, 4);
    // Outer axes are short, as batches and channels are.
    for (int axis = 0; axis < axes; ++axis)
      shape.push_back(axes == 1          ? between(130, 3000)
                      : axis >= axes - 2 ? between(20, axes == 2 ? 150 : 44)
                                         : between(2, 4));
    scale_ = std::pow(10.F, static_cast<float>(between(-3, 3)));
    is_bf16_ = between(0, 3) == 0;
    is_positive_ = between(0, 1) == 0;
  }

  int64_t between(int64_t least, int64_t most) { return std::uniform_int_distribution(least, most)(random_); }
  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  float any_value() {
    return scale_ * (is_positive_ ? std::uniform_real_distribution(0.5F, 2.F)(random_)
                                  : std::normal_distribution<float>()(random_));
  }
  size_t any_axis() { return between(0, static_cast<int>(shape.size()) - 1); }
  size_t inner_axis() { return shape.size() - 1 - between(0, shape.size() > 1 ? 1 : 0); }
  float step_of(float value) const { return std::ldexp(1.F, std::ilogb(value) - (is_bf16_ ? 7 : 23)); }

  /// Draws the values, once the shape is final.
  void fill() {
    expected.resize(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    for (float& value : expected) value = stored(any_value());
    actual = expected;
  }

  /// Gives new values to the elements that are `inside`: to all, or to most.
  void spoil(const std::function<bool(const Shape&)>& inside, std::optional<float> value = {}) {
    fill();
    const int share = value || between(0, 1) == 0 ? 100 : 80;
    Shape at;
    for (int64_t i = 0; i < std::ssize(actual); ++i) {
      compare::coordinates_of(i, shape, at);
      if (inside(at) && between(1, 100) <= share) actual[i] = value.value_or(any_value());
    }
  }

  std::vector<std::string> kinds(bool is_exact) {
    std::array<std::vector<uint16_t>, 2> halves;
    for (size_t i = 0; i < actual.size(); ++i) {
      halves[0].push_back(std::bit_cast<uint32_t>(expected[i]) >> 16);
      halves[1].push_back(std::bit_cast<uint32_t>(stored(actual[i])) >> 16);
    }
    const Tolerance tolerance =
        is_exact || between(0, 1) == 0 ? Tolerance{} : Tolerance{.absolute = scale_ * 1e-3, .relative = 1e-2};
    const compare::Comparison comparison =
        is_bf16_ ? compared({halves[0].data(), ElementType::kBf16, shape},
                            {halves[1].data(), ElementType::kBf16, shape}, tolerance)
                 : compared({expected.data(), shape}, {actual.data(), shape}, tolerance);
    said = compare::bracketed(shape) + " " + comparison.summary();
    std::vector<std::string> found;
    for (size_t i = 0; !comparison.differences.empty() && i < comparison.differences[0].patterns.size(); ++i)
      found.push_back(comparison.differences[0].patterns[i].kind);
    return found;
  }

  Shape shape;
  std::vector<float> expected;
  std::vector<float> actual;
  std::string said;

 private:
  float stored(float value) const {
    return is_bf16_ ? std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x8000) & 0xFFFF0000) : value;
  }

  std::mt19937 random_;
  float scale_;
  bool is_bf16_;
  bool is_positive_;
};

void plant_border(Plot& p) {
  const int64_t width = p.between(p.shape.size() == 1 ? 2 : 1, 3);
  const size_t first = p.shape.size() - std::min<size_t>(p.shape.size(), 2);
  p.spoil([&](const Shape& at) {
    for (size_t axis = first; axis < at.size(); ++axis) {
      if (at[axis] < width || at[axis] >= p.shape[axis] - width) return true;
    }
    return false;
  });
}

void plant_tail(Plot& p) {
  const int64_t multiple = 32 * p.between(1, 2);
  const size_t axis = p.inner_axis();
  const int64_t start = multiple * p.between(1, p.shape.size() == 1 ? 40 : 2);
  p.shape[axis] = start + p.between(int64_t{p.shape.size() == 1 ? 8 : 1}, multiple - 1);
  p.spoil([&](const Shape& at) { return at[axis] >= start; });
}

void plant_period(Plot& p) {
  const size_t axis = p.inner_axis();
  const int64_t period =
      p.between(int64_t{2}, std::min<int64_t>(p.shape[axis] / 3, p.shape.size() == 1 ? 16 : 32));
  const int64_t phase = p.between(int64_t{0}, period - 1);
  p.spoil([&](const Shape& at) { return at[axis] % period == phase; });
}

void plant_tile_edges(Plot& p) {
  const int64_t side = 8 * p.between(1, 2);
  const bool is_grid = p.between(0, 1) == 0 && p.shape.size() > 1;
  const auto is_edge = [&](int64_t index) { return index % side == 0 || index % side == side - 1; };
  p.spoil([&](const Shape& at) { return is_edge(at.back()) || (is_grid && is_edge(at[at.size() - 2])); });
}

void plant_channel(Plot& p) {
  const size_t axis = p.between(0, static_cast<int>(p.shape.size()) - 3);
  const int64_t index = p.between(int64_t{0}, p.shape[axis] - 1);
  p.spoil([&](const Shape& at) { return at[axis] == index; });
}

void plant_unwritten(Plot& p) {
  const float fill = std::array{0.F, NAN, std::bit_cast<float>(0xA5A5A5A5)}[p.between(0, 2)];
  const size_t axis = p.any_axis();
  const int64_t from = p.between(int64_t{0}, p.shape[axis] - 1);
  p.spoil([&](const Shape& at) { return at[axis] >= from; }, fill);
}

void plant_layout(Plot& p) {
  p.fill();
  std::vector<size_t> order(p.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[p.between(0, static_cast<int>(order.size()) - 2)], order.back());
  if (order.size() == 4 && p.between(0, 1) == 0) order = {0, 2, 3, 1};
  const compare::Tensor turned = compare::Tensor::of({p.expected.data(), p.shape}).permuted(order);
  for (int64_t i = 0; i < turned.count(); ++i) p.actual[i] = static_cast<float>(turned.at(i));
}

void plant_shift(Plot& p) {
  p.fill();
  const int64_t count = std::ssize(p.actual);
  // The shift is by one element, or by one whole frame.
  const int64_t by = (p.between(0, 1) == 0 ? 1 : count / p.shape[0]) * (2 * p.between(0, 1) - 1);
  for (int64_t i = 0; i < count; ++i) p.actual[i] = i + by >= 0 && i + by < count ? p.expected[i + by] : 0;
}

void plant_scale(Plot& p) {
  p.fill();
  const float factor = std::array{2.F, 0.5F, -1.F, 1 / 255.F, 1.1F, 0.125F, 1.5F}[p.between(0, 6)];
  for (float& value : p.actual) value *= factor;
}

void plant_offset(Plot& p) {
  p.fill();
  const float offset = p.any_value() * static_cast<float>(p.between(1, 10));
  for (float& value : p.actual) value += offset;
}

void plant_rounding(Plot& p) {
  p.fill();
  const int most = p.between(1, 2);
  for (float& value : p.actual) value += p.step_of(value) * static_cast<float>(p.between(-most, most));
}

struct Fault {
  std::string name;
  std::string kind;
  int least_axes;
  void (*plant)(Plot&);
};

class Planted : public testing::TestWithParam<Fault> {};

TEST_P(Planted, IsNamedInNineteenCasesOfTwenty) {
  constexpr int kCases = 100;
  const Fault& fault = GetParam();
  std::vector<std::string> misses;
  for (int seed = 0; seed < kCases; ++seed) {
    Plot plot(seed, fault.least_axes);
    fault.plant(plot);
    std::vector<std::string> kinds = plot.kinds(fault.kind == "rounding");
    // What was never written lies somewhere, and that may be named too. Nothing else may.
    if (fault.kind == "never-written" && kinds.size() == 2) kinds.erase(kinds.begin());
    if (kinds != std::vector{fault.kind}) misses.push_back(plot.said);
  }
  RecordProperty("named_rightly", kCases - static_cast<int>(misses.size()));
  EXPECT_LE(misses.size(), kCases / 20U) << fmt::to_string(fmt::join(misses, "\n"));
}

INSTANTIATE_TEST_SUITE_P(
    , Planted,
    testing::Values(Fault{"border", "border", 1, plant_border}, Fault{"tail", "tail", 1, plant_tail},
                    Fault{"every_nth", "periodic", 1, plant_period},
                    Fault{"tile_edges", "periodic", 1, plant_tile_edges},
                    Fault{"channel", "slice", 3, plant_channel},
                    Fault{"never_written", "never-written", 1, plant_unwritten},
                    Fault{"layout", "layout", 2, plant_layout}, Fault{"shift", "shift", 1, plant_shift},
                    Fault{"scale", "scale", 1, plant_scale}, Fault{"offset", "offset", 1, plant_offset},
                    Fault{"rounding", "rounding", 1, plant_rounding}),
    [](const auto& test) { return test.param.name; });

TEST(Patterns, UnstructuredNoiseGetsOneInUnderOneCaseOfAHundred) {
  constexpr int kCases = 600;
  std::vector<std::string> named;
  for (int seed = 0; seed < kCases; ++seed) {
    Plot plot(seed, 1);
    plot.fill();
    // The number of wrong elements ranges from one to all, evenly in the logarithm.
    const int64_t count = std::ssize(plot.actual);
    const auto hits = static_cast<int64_t>(std::pow(3 * count, plot.between(0, 1000) / 1000.0));
    for (int64_t hit = 0; hit < hits; ++hit) {
      float& value = plot.actual[plot.between(int64_t{0}, count - 1)];
      value = seed % 2 == 0 ? plot.any_value() : value + plot.any_value() - plot.any_value();
    }
    if (!plot.kinds(false).empty()) named.push_back(plot.said);
  }
  RecordProperty("named", static_cast<int>(named.size()));
  EXPECT_LT(named.size(), kCases / 100U) << fmt::to_string(fmt::join(named, "\n"));
}

TEST(Patterns, TheLastOf1025ElementsWasNeverWritten) {
  const std::vector<float> expected = uniform_floats(1025, 1, 2);
  std::vector<float> actual = expected;
  actual.back() = std::bit_cast<float>(0xCDCDCDCD);
  EXPECT_THAT(compared(expected, actual).summary(), HasSubstr("element 1024 was never written"));
}

TEST(Patterns, OneElementOutsideTheSampleUndoesAPattern) {
  const std::vector<float> expected = uniform_floats(size_t{600} * 500, 1, 2);
  std::vector<float> actual = expected;
  for (size_t i = 0; i < actual.size(); i += 2) actual[i] *= 2;
  const auto summary = [&] {
    return compared({expected.data(), {600, 500}}, {actual.data(), {600, 500}}).summary();
  };
  EXPECT_THAT(summary(),
              HasSubstr("only one column in every 2 (axis 1), from 0 on; a constant scale: each is 2 ×"));
  actual[123'457] = 77;
  EXPECT_THAT(summary(), testing::EndsWith("at [246, 457]"));
}

TEST(Patterns, AFaultShowsThroughRoundingNoise) {
  const std::vector<float> expected = uniform_floats(size_t{40} * 70, 1, 2);
  std::vector<float> actual = uniform_floats(expected.size(), -1, 1, 2);
  for (size_t i = 0; i < actual.size(); ++i) actual[i] = expected[i] + actual[i] * (i % 70 >= 64 ? 1 : 1e-6F);
  EXPECT_THAT(
      compared({expected.data(), {40, 70}}, {actual.data(), {40, 70}}).summary(),
      HasSubstr(
          "apart from rounding noise, only the tail beyond a multiple of 64: the last 6 of 70 columns"));
}

TEST(Patterns, OneBadTileIsABlockAndShowsOnTheHeatMap) {
  const std::vector<float> expected = uniform_floats(size_t{2} * 128 * 192, 1, 2);
  std::vector<float> actual = expected;
  const std::vector<float> noise = uniform_floats(size_t{16} * 24, 3, 4);
  for (size_t i = 0; i < noise.size(); ++i) actual[(128 + 32 + i / 24) * 192 + 48 + i % 24] = noise[i];
  const compare::Comparison comparison =
      compared({expected.data(), {2, 128, 192}}, {actual.data(), {2, 128, 192}});
  EXPECT_THAT(comparison.summary(),
              HasSubstr("only one block: index 1 of axis 0, rows 32 to 47 (axis 1), columns 48 to 71"));
  const compare::HeatMap& map = comparison.differences.at(0).heat_map;
  ASSERT_EQ(map.errors.size(), 64U * 64);
  for (size_t cell = 0; cell < map.errors.size(); ++cell)
    EXPECT_EQ(map.errors[cell] > 0, cell / 64 / 8 == 2 && cell % 64 / 8 == 2) << cell;
}

}  // namespace
}  // namespace twinproof::test::patterns
