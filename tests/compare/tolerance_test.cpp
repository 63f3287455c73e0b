// These test the verdict on tensors, on each instruction set.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "kernels/parity/target.h"
#include "support/properties.h"
#include "support/tensors.h"
#include "twinproof/error.h"

namespace twinproof::test::tolerances {
namespace {

using enum ElementType;
using testing::HasSubstr;
using Doubles = std::vector<double>;

class Verdicts : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const parity::Target backend(GetParam());  // This selects its instruction set.
    if (!backend.absent().empty()) GTEST_SKIP() << backend.absent();
  }
  void TearDown() override { parity::Target("cpu").select(); }
};

/// Describes a narrow float by the facts that its standard publishes, with no use of its fields.
struct Published {
  ElementType type;
  double least;       // The smallest value above 0.
  int steps;          // This many steps lead from one power of two to the next.
  double most;        // The largest finite value.
  bool has_infinity;  // Infinity comes right after `most`, and all later codes are NaN.
  bool has_minus_zero;

  /// Returns the value of each code, found by counting upward.
  Doubles values() const {
    const size_t half = type == kFp16 || type == kBf16 ? 32768 : 128;
    Doubles all = {0};
    for (double step = least; all.back() < most; all.push_back(all.back() + step)) {
      if (all.back() == 2 * steps * step) step *= 2;
    }
    if (has_infinity) all.push_back(INFINITY);
    all.resize(half, NAN);
    for (size_t code = 0; code < half; ++code) all.push_back(code == 0 && !has_minus_zero ? NAN : -all[code]);
    return all;
  }

  std::vector<uint8_t> codes() const {
    std::vector<uint8_t> bytes;
    for (size_t code = 0, count = values().size(); code < count; ++code) {
      bytes.push_back(code % 256);
      if (count > 256) bytes.push_back(code / 256);
    }
    return bytes;
  }
};

constexpr std::array<Published, 6> kPublished = {{{kFp16, 0x1p-24, 1024, 65504, true, true},
                                                  {kBf16, 0x1p-133, 128, 0x1.FEp127, true, true},
                                                  {kFp8E4m3, 0x1p-9, 8, 448, false, true},
                                                  {kFp8E5m2, 0x1p-16, 4, 57344, true, true},
                                                  {kFp8E4m3Fnuz, 0x1p-10, 8, 240, false, false},
                                                  {kFp8E5m2Fnuz, 0x1p-17, 4, 57344, false, false}}};

TEST_P(Verdicts, EveryCodeOfEveryNarrowFloatConvertsExactly) {
  for (const Published& format : kPublished) {
    const Doubles values = format.values();
    const std::vector<uint8_t> codes = format.codes();
    const TensorView stored(codes.data(), format.type, {std::ssize(values)});
    const compare::Comparison comparison = compared(values, stored);
    EXPECT_TRUE(comparison.identical()) << comparison.summary();
    EXPECT_EQ(comparison.compared, std::ranges::count_if(values, [](double x) { return std::isfinite(x); }));
    // Reports use the scalar conversion.
    Doubles scalar(values.size());
    const compare::Tensor tensor = compare::Tensor::of(stored);
    for (int64_t i = 0; i < std::ssize(scalar); ++i) scalar[i] = static_cast<double>(tensor.at(i));
    EXPECT_TRUE(compared(values, scalar).identical());
  }
}

TEST_P(Verdicts, AWiderSideIsRoundedToTheNarrowerForItsUlps) {
  for (const Published& format : kPublished) {
    const Doubles values = format.values();
    const std::vector<uint8_t> codes = format.codes();
    const int64_t below_most = std::ranges::find(values, format.most) - values.begin();
    const TensorView lower(codes.data(), format.type, {below_most});
    const auto rejected = [&](double share, uint64_t ulps) {
      Doubles between(below_most);
      for (int64_t i = 0; i < below_most; ++i) between[i] = std::lerp(values[i], values[i + 1], share);
      return static_cast<int64_t>(compared(between, lower, {.ulps = ulps}).rejected);
    };
    EXPECT_EQ(rejected(0.499, 0), 0);
    EXPECT_EQ(rejected(0.5, 0), below_most / 2) << "halves go to the even code";
    EXPECT_EQ(rejected(0.501, 0), below_most);
    EXPECT_EQ(rejected(1, 1), 0);
    const TensorView most(codes.data() + below_most * std::ssize(codes) / std::ssize(values), format.type,
                          {1});
    EXPECT_FALSE(compared(Doubles{format.most * 4}, most, {.ulps = 3}).passed())
        << "overflow does not saturate";
  }
}

TEST_P(Verdicts, NanAndInfinityGetThroughNoTolerance) {
  const std::vector<Tolerance> widest = {{},
                                         {.absolute = DBL_MAX},
                                         {.absolute = DBL_MAX, .relative = DBL_MAX},
                                         {.ulps = UINT64_MAX},
                                         {.rms = DBL_MAX},
                                         {.absolute = 1, .terms = UINT64_MAX}};
  const std::vector<float> values = {NAN, INFINITY, -INFINITY, FLT_MAX, 0};
  for (const Tolerance& tolerance : widest) {
    for (size_t pair = 0; pair < values.size() * values.size(); ++pair) {
      std::vector<float> expected(530, 1);
      std::vector<float> actual = expected;
      const size_t at = pair * 22;
      expected[at] = values[pair / values.size()];
      actual[at] = values[pair % values.size()];
      if (std::isfinite(expected[at]) && std::isfinite(actual[at])) continue;
      const compare::Comparison comparison = compared(expected, actual, tolerance);
      const bool same = pair / values.size() == pair % values.size();
      EXPECT_EQ(comparison.passed(), same)
          << compare::describe(tolerance) << ": " << actual[at] << " for " << expected[at];
      EXPECT_EQ(comparison.special, same ? 1U : 0U);
    }
    EXPECT_FALSE(compared(Doubles(9, NAN), Doubles(9, -NAN), tolerance).passed()) << "nothing but NaN";
  }
}

TEST_P(Verdicts, BoundsAreInclusiveAndNoWider) {
  const auto passes = [](double e, double a, const Tolerance& t) {
    return compared(Doubles{e}, Doubles{a}, t).passed();
  };
  EXPECT_TRUE(passes(-2, -3, {.absolute = 0.5, .relative = 0.25}));
  EXPECT_FALSE(passes(-2, std::nextafter(-3.0, -4), {.absolute = 0.5, .relative = 0.25}));
  EXPECT_FALSE(passes(1, 2, {.relative = 0.5})) << "relative to the expected value";
  EXPECT_FALSE(passes(0.0, -0.0, {}));
  EXPECT_TRUE(passes(0.0, -0.0, {.absolute = 0}));
  EXPECT_FALSE(passes(1e308, -1e308, {.relative = 1.9})) << "both the error and its bound overflow";
  EXPECT_FALSE(passes(0, 0x1p-1074, {}));
  EXPECT_EQ(Tolerance::places(4).absolute, 5e-5);
}

TEST_P(Verdicts, UlpsCountNeighbouringValues) {
  check_property(200, [](int mantissa, int8_t exponent, uint8_t steps) {
    const auto check = [&]<class Real>(Real start) {
      Real end = start;
      for (int i = 0; i <= steps; ++i) end = std::nextafter(end, Real{INFINITY});
      RC_ASSERT(compared(std::array{start}, std::array{end}, {.ulps = steps + 1U}).passed());
      RC_ASSERT(!compared(std::array{start}, std::array{end}, {.ulps = steps}).passed());
    };
    check(std::ldexp(mantissa % 1000 * 1.0, exponent % 4 == 0 ? -1074 : exponent));
    check(std::ldexp(static_cast<float>(mantissa % 1000), exponent % 4 == 0 ? -149 : exponent / 2));
  });
}

TEST_P(Verdicts, SixtyFourBitIntegersKeepEveryDigit) {
  EXPECT_FALSE(compared(std::array{INT64_MAX}, std::array{INT64_MAX - 1}).passed());
  EXPECT_TRUE(compared(std::array{INT64_MAX}, std::array{INT64_MAX - 1}, {.absolute = 1}).passed());
  EXPECT_FALSE(compared(std::array{UINT64_MAX}, std::array{int64_t{-1}}, {.absolute = 1e19}).passed());
  EXPECT_FALSE(compared(std::array{(int64_t{1} << 53) + 1}, std::array{0x1p53}).passed());
  EXPECT_TRUE(compared(std::array{int64_t{1} << 60}, std::array{0x1p60F}).identical());
}

TEST_P(Verdicts, RmsIsAShareOfTheLargestExpectedValueAtAnyScale) {
  for (const double scale : {1.0, 1e-300, 1e300}) {
    const Doubles expected = {10 * scale, 0, 0, 0};
    const Doubles actual = {10 * scale, 0, 2 * scale, 0};  // The relative rms is √(4/4) / 10.
    EXPECT_TRUE(compared(expected, actual, {.rms = 0.1001}).passed()) << scale;
    EXPECT_THAT(compared(expected, actual, {.rms = 0.0999}).summary(),
                HasSubstr("1 of 4 beyond rms 0.0999, first at [2]"));
    EXPECT_FALSE(compared(expected, actual, {.absolute = scale, .rms = 1}).passed()) << "both must hold";
  }
  EXPECT_FALSE(compared(Doubles{0, 0}, Doubles{0, 1e-200}, {.rms = 1e100}).passed());
}

TEST_P(Verdicts, OneWrongElementIsFoundWhereverItLies) {
  const std::vector<float> expected = uniform_floats(3 * 65536 + 517, 1, 2);
  for (const size_t at :
       {size_t{0}, size_t{511}, size_t{512}, size_t{66047}, size_t{66048}, expected.size() - 1}) {
    std::vector<float> actual = expected;
    actual[at] = std::nextafter(actual[at], 3.F);
    EXPECT_THAT(compared(expected, actual).summary(),
                HasSubstr(fmt::format("1 of {} differ, first at [{}]", expected.size(), at)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Verdicts, testing::Values("cpu", "cpu-avx2", "cpu-sse4", "cpu-emu128"),
                         [](const auto& test) { return test.param.substr(test.param.find('-') + 1); });

TEST(Tolerances, ManyPlacesAreNotTakenForFewer) {
  EXPECT_FALSE(compared(Doubles{0}, Doubles{1e-305}, compare::ToleranceWords::parse("places:400")).passed());
  EXPECT_TRUE(compared(Doubles{0}, Doubles{4e-311}, Tolerance::places(310)).passed());
  EXPECT_FALSE(compared(Doubles{0}, Doubles{6e-311}, Tolerance::places(310)).passed());
}

TEST(Tolerances, ABoundGrowsWithTheRootOfItsTerms) {
  const Tolerance grown{.absolute = 5e-4, .terms = 10'802'176, .at_terms = 241'408};
  const compare::Comparison near = compared(Doubles{40}, Doubles{40 + 8.42e-4}, grown);
  const compare::Comparison far = compared(Doubles{40}, Doubles{40.01}, grown);
  EXPECT_TRUE(near.passed());
  EXPECT_FALSE(far.passed());
  for (const auto& comparison : {near, far}) EXPECT_THAT(comparison.summary(), HasSubstr("abs 3.34e-03"));
}

TEST(Tolerances, TheTightestThatIsPrintedPassesAndALittleLessDoesNot) {
  check_property(100, [](uint16_t seed, int8_t exponent) {
    const std::vector<float> expected = uniform_floats(40, -1, 1, seed);
    std::vector<float> actual = uniform_floats(40, -1, 1, seed + 1U);
    for (size_t i = 0; i < actual.size(); ++i)
      actual[i] = expected[i] + std::ldexp(actual[i], -1 - std::abs(exponent % 16));
    const auto [absolute, relative, ulps, rms] = compared(expected, actual).differences.at(0).tightest;
    for (const double share : {1.0, 0.98}) {
      const auto printed = [&](std::optional<double> bound) {
        return std::stod(fmt::format("{:.3g}", bound.value())) * share;
      };
      for (const Tolerance& tolerance :
           std::vector<Tolerance>{{.absolute = printed(absolute)},
                                  {.relative = printed(relative)},
                                  {.ulps = static_cast<uint64_t>(ulps.value() * share)},
                                  {.rms = printed(rms)}}) {
        RC_ASSERT(compared(expected, actual, tolerance).passed() == (share == 1));
      }
    }
  });
}

TEST(Tolerances, ComplexNumbersGoByTheirModulus) {
  const auto of = [](const Doubles& expected, const Doubles& actual, const Tolerance& tolerance) {
    compare::Tensor complex = compare::Tensor::of({expected.data(), {std::ssize(expected) / 2, 2}});
    complex.is_complex = true;
    return compare::compare_pair(complex, compare::Tensor::of({actual.data(), complex.shape}), {tolerance});
  };
  EXPECT_TRUE(of({1000, 0}, {1000, 1e-4}, {.relative = 1e-5}).passed());
  const Doubles expected = {1, 1, 30, -40};
  const Doubles actual = {1, 1, 33, -44};
  for (const Tolerance& enough : std::vector<Tolerance>{{.absolute = 5}, {.relative = 0.1}, {.rms = 0.0708}})
    EXPECT_TRUE(of(expected, actual, enough).passed());
  for (const Tolerance& less :
       std::vector<Tolerance>{{.absolute = 4.9}, {.relative = 0.099}, {.rms = 0.0707}})
    EXPECT_FALSE(of(expected, actual, less).passed());
  EXPECT_THAT(of(expected, actual, {}).summary(),
              HasSubstr("first at [1]: 33-44j instead of 30-40j; largest error 5"));
  EXPECT_THAT(of(expected, actual, {}).differences.at(0).remedy(), HasSubstr("abs 5, or rel 0.101"));
  EXPECT_FALSE(of({1, 1, 5, 0}, {1, 1, 5, NAN}, {.absolute = 9}).passed());
  EXPECT_FALSE(of({1, 0.0}, {1, -0.0}, {}).passed());
}

TEST(Tolerances, TheDiagnosisHasFirstWorstAndAHistogram) {
  const std::vector<float> expected(12, 1);
  std::vector<float> actual = expected;
  for (const auto& [at, ulps] : {std::pair{1, 1}, {2, 1}, {4, 2}, {6, 3}, {7, 4}, {9, 700}, {11, 5}})
    actual[at] = std::bit_cast<float>(std::bit_cast<int>(1.F) + ulps);
  EXPECT_THAT(compared({expected.data(), {3, 4}}, {actual.data(), {3, 4}}, {.ulps = 1}).lines(),
              testing::ElementsAre(
                  "the tensor: 5 of 12 beyond 1 ulp, first at [1, 0]: 1.0000002 instead of 1; largest error "
                  "8.34e-05 at [2, 1]",
                  "  worst at [2, 1]: 1.0000834 instead of 1",
                  "  ulps of fp32: 2 at 1, 1 at 2, 2 at 3..4, 1 at 5..8, 1 at 513..1024",
                  HasSubstr("would pass with: abs 8.35e-05, or rel 8.35e-05, or ulp 700, or rms 2.41e-05")));
}

TEST(Tolerances, StridesOfAnySignReadOnlyTheirElements) {
  const std::vector<float> packed = {1, 2, 3, 4, 5, 6};
  const std::vector<float> padded = {4, NAN, 1, 5, NAN, 2, 6, NAN, 3};
  EXPECT_TRUE(compared({packed.data(), {2, 3}}, {padded.data() + 2, {2, 3}, {-2, 3}}).identical());
  EXPECT_THAT(compared({packed.data(), {2, 3}}, {packed.data(), {3, 2}}).summary(),
              HasSubstr("has the shape [3, 2], not [2, 3]; in row-major order the values agree"));
  EXPECT_THAT(compared({packed.data(), {2, 3}}, {packed.data(), {3, 2}, {1, 3}}).summary(),
              HasSubstr("; transposed"));
  EXPECT_THAT(compared({packed.data(), {0, 3}}, {packed.data(), {0, 3}}).summary(),
              HasSubstr("nothing to compare"));
}

TEST(Tolerances, NonsenseIsAnError) {
  const Doubles one = {1};
  for (const Tolerance& tolerance : std::vector<Tolerance>{
           {.absolute = NAN}, {.relative = -1}, {.rms = INFINITY}, {.terms = 9}, {.ulps = 1, .at_terms = 0}})
    EXPECT_THROW(compared(one, one, tolerance), Error);
  EXPECT_THROW(compared({one.data(), {-1}}, one), Error);
  EXPECT_THROW(compared({one.data(), {1}, {1, 1}}, one), Error);
  EXPECT_THROW(compared({one.data(), {INT64_MAX, 2}}, one), Error);
  EXPECT_THROW(compared({nullptr, kFp64, {1}}, one), Error);
}

}  // namespace
}  // namespace twinproof::test::tolerances
