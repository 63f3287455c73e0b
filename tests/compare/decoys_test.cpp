// A result that meets its tolerance fails if it is a decoy, and only then.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/tensors.h"

namespace twinproof::test::decoys {
namespace {

using testing::HasSubstr;
using Doubles = std::vector<double>;

constexpr unsigned kKinds = 8;
constexpr unsigned kSeeds = 30 * kKinds;
constexpr Tolerance kLoose{.absolute = 1e4};

/// A seeded matrix of one of the kinds that kernels give, and twins of it.
struct Case {
  explicit Case(unsigned seed)
      : random(seed),
        rows(seed % 31 == 0 ? 300 : 4 + static_cast<int64_t>(random() % 9)),
        columns(24 + static_cast<int64_t>(random() % 40)),
        expected(rows * columns) {
    const double scale = std::pow(10, static_cast<int>(random() % 5) - 3);
    for (size_t i = 0; i < expected.size(); ++i) {
      const double x = normal();
      const auto place = static_cast<double>(i);
      const std::array<double, kKinds> kinds = {
          x,
          std::max(x, 0.0),                                                // ReLU
          i % 7 == 3 ? x : 0,                                              // sparse
          std::exp(3 * x) / 1e3,                                           // a softmax's spread
          2 + std::sin(place / 30),                                        // smooth
          100 + x,                                                         // on a pedestal
          i % 50 == 7 ? 30 : 0.1 + std::abs(x) / 10,                       // a few large values
          static_cast<int64_t>(i) % columns > columns / 2 ? -10 : x / 2};  // masked
      expected[i] = scale * kinds[seed % kKinds];
    }
  }

  double normal() { return std::normal_distribution<double>()(random); }
  double rms() const {
    return std::sqrt(std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0) /
                     static_cast<double>(expected.size()));
  }

  compare::Comparison of(const std::function<double(int64_t)>& twin,
                         const Tolerance& tolerance = kLoose) const {
    Doubles actual(expected.size());
    for (int64_t i = 0; i < std::ssize(actual); ++i) actual[i] = twin(i);
    return compared({expected.data(), {rows, columns}}, {actual.data(), {rows, columns}}, tolerance);
  }

  std::mt19937 random;
  int64_t rows;
  int64_t columns;
  Doubles expected;
};

double with_bits(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, bits)), exponent - bits);
}

TEST(Decoys, EveryPlantedOneFails) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Case c(seed);
    const Doubles& e = c.expected;
    const int64_t count = std::ssize(e);
    const double mean = std::reduce(e.begin(), e.end()) / static_cast<double>(count);
    const double size = c.rms();
    Doubles sizes = e;
    std::ranges::sort(sizes, {}, [](double x) { return -std::abs(x); });
    const double large = std::abs(sizes[count / 100]);
    const std::map<std::string, std::function<double(int64_t)>> twins = {
        {"zeros", [](int64_t) { return 0.0; }},
        {"faint noise", [&](int64_t) { return 1e-6 * size * c.normal(); }},
        {"the mean", [&](int64_t) { return mean; }},
        {"the first value", [&](int64_t) { return e[0]; }},
        {"late", [&](int64_t i) { return e[(i + count - 1) % count]; }},
        {"early, with noise", [&](int64_t i) { return e[(i + 1) % count] * (1 + 1e-6 * c.normal()); }},
        {"a row late", [&](int64_t i) { return i < c.columns ? 0 : e[i - c.columns]; }},
        {"the first row", [&](int64_t i) { return e[i % c.columns]; }},
        {"only the largest", [&](int64_t i) { return std::abs(e[i]) >= large ? e[i] : 0; }},
        {"only the first fifth", [&](int64_t i) { return i < count / 5 ? e[i] : 0; }},
        {"a fifth, then the mean", [&](int64_t i) { return i < count / 5 ? e[i] : mean; }}};
    for (const auto& [name, twin] : twins)
      EXPECT_THAT(c.of(twin).summary(), HasSubstr("is no closer")) << name << ", seed " << seed;
  }
}

TEST(Decoys, EveryRightTwinPassesUnderALooseTolerance) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Case c(seed);
    const Doubles& e = c.expected;
    const double size = c.rms();
    const double step = std::pow(10, std::floor(std::log10(size)) - 2);
    const double level = std::abs(std::ranges::max(e, {}, [](double x) { return std::abs(x); })) / 127;
    const std::map<std::string, std::function<double(int64_t)>> twins = {
        {"fp32", [&](int64_t i) { return with_bits(e[i], 24); }},
        {"fp16", [&](int64_t i) { return with_bits(e[i], 11); }},
        {"bf16", [&](int64_t i) { return with_bits(e[i], 8); }},
        {"relative noise", [&](int64_t i) { return e[i] * (1 + 3e-3 * c.normal()); }},
        {"absolute noise", [&](int64_t i) { return e[i] + 3e-3 * size * c.normal(); }},
        {"a scale", [&](int64_t i) { return e[i] * 1.001; }},
        {"a bias", [&](int64_t i) { return e[i] + 1e-3 * size; }},
        {"few decimals", [&](int64_t i) { return std::round(e[i] / step) * step; }},
        {"int8", [&](int64_t i) { return std::round(e[i] / level) * level; }},
        {"flushed tails", [&](int64_t i) { return std::abs(e[i]) < 1e-6 * size ? 0 : e[i]; }}};
    for (const auto& [name, twin] : twins) {
      const compare::Comparison comparison = c.of(twin);
      EXPECT_TRUE(comparison.passed()) << name << ", seed " << seed << ": " << comparison.summary();
    }
  }
}

TEST(Decoys, RoundingAroundZeroOrAConstantIsNone) {
  const std::vector<std::array<Doubles, 2>> pairs = {
      {{{1e-17}, {0}}},
      {{{1e-17, -2e-16, 4e-16, 1e-16}, {0, 0, 0, 0}}},
      {{{1e-17}, {-2e-17}}},
      {{{6e-8}, {0}}},
      {{{1e-5}, {3e-5}}},
      {{{6e-8, -1.2e-7, 6e-8, 2.4e-7, 6e-8}, {0, 6e-8, 0, -1.2e-7, 0}}},
      {{{0, 0, 0, 0}, {1e-5, -1e-5, 0, 2e-5}}},
      {{Doubles(20, 0.25), Doubles(20, 0.2505)}},
      {{{99.9991, 99.9992, 99.9994, 99.9988}, Doubles(4, 99.999)}},
      {{{0.9871, 0.9874, 0.9867, 0.9866}, Doubles(4, 0.987)}}};
  for (const auto& [expected, actual] : pairs)
    EXPECT_THAT(compared(expected, actual, {.absolute = 1e-3}).faults, testing::IsEmpty()) << expected[0];
}

TEST(Decoys, ASigmoidMaySaturateInBf16AndBeSavedWider) {
  Case c(0);
  for (double& value : c.expected) value = 1 / (1 + std::exp(-9 - 2 * c.normal()));
  c.expected[0] = 0.3;
  EXPECT_THAT(c.of([&](int64_t i) { return with_bits(c.expected[i], 8); }).faults, testing::IsEmpty());
  EXPECT_FALSE(c.of([&](int64_t i) { return i == 0 ? 0.3 : 1; }).passed());
}

TEST(Decoys, SmallValuesAreStillValues) {
  EXPECT_THAT(compared(Doubles{4e-4}, Doubles{0}, {.absolute = 1e-3}).summary(), HasSubstr("than zeros"));
  EXPECT_FALSE(compared(uniform_floats(9, 1e-9F, 1e-8F), std::vector<float>(9), {.absolute = 1e-5}).passed());
  EXPECT_FALSE(compared(Doubles{1e-19, 2e-19, 3e-19, 4e-19}, Doubles(4), {.absolute = 1e-18}).passed());
  EXPECT_FALSE(compared(std::array{0, 1, 1, 0}, std::array{0, 0, 0, 0}, {.absolute = 1}).passed());
  EXPECT_FALSE(
      compared(Doubles{-1e9, 1e-3, 2e-3, 3e-3}, Doubles{-1e9, 0, 0, 0}, {.absolute = 0.01}).passed());
  std::vector<float> one_in_many(100'000);
  one_in_many[77'777] = 1e-3F;
  EXPECT_FALSE(compared(one_in_many, std::vector<float>(100'000), {.absolute = 0.01}).passed());
}

TEST(Decoys, TailsMayUnderflowInACoarserTypeButNotEverything) {
  Doubles expected(100, 3e-5);  // This is subnormal in fp16.
  std::vector<uint16_t> halves(100);
  const TensorView flushed(halves.data(), ElementType::kFp16, {100});
  EXPECT_FALSE(compared(expected, flushed, {.absolute = 1e-3}).passed());
  expected[0] = 1;
  halves[0] = 0x3C00;
  EXPECT_TRUE(compared(expected, flushed, {.absolute = 1e-3}).passed());
}

TEST(Decoys, EveryBoundThatIsAdvisedPasses) {
  std::array<int, 2> with_advice{};
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Case c(seed);
    for (double& value : c.expected) value *= seed % 7 == 0 ? 1e-17 : 1;
    const Doubles& e = c.expected;
    const std::array<std::function<double(int64_t)>, 5> twins = {
        [](int64_t) { return 0.0; }, [&](int64_t i) { return e[(i + 1) % e.size()]; },
        [&](int64_t i) { return e[i] * (1 + 1e-3 * std::sin(i)); },
        [&](int64_t i) { return i % 3 == 0 ? 0 : e[i]; }, [&](int64_t i) { return e[i] == 0 ? -0.0 : e[i]; }};
    const compare::Comparison exact = c.of(twins[seed % 5], {});
    if (exact.passed()) continue;
    std::string advice = exact.differences.at(0).remedy();
    ++with_advice[advice.empty() ? 0 : 1];
    EXPECT_EQ(advice.empty(), !exact.warnings.empty()) << seed;
    std::erase(advice, ',');
    std::istringstream words(advice.substr(advice.find(':') + 1));
    for (std::string word, bound, rest; words >> word >> bound; words >> rest) {
      EXPECT_NE(word + bound, "abs0");
      const Tolerance advised = compare::ToleranceWords::parse(fmt::format("{}:{}", word, bound));
      EXPECT_TRUE(c.of(twins[seed % 5], advised).passed()) << word << " " << bound << ", seed " << seed;
    }
  }
  EXPECT_THAT(with_advice, testing::Each(testing::Ge(50)));
}

}  // namespace
}  // namespace twinproof::test::decoys
