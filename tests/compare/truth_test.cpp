// The verdict that needs no tolerance, from the library, the command and a ledger.
#include <fmt/format.h>

#include "numeric/codec.h"
#include "support/sandbox.h"
#include "support/tensors.h"
#include "twinproof/gtest.h"

namespace twinproof::test::against_truth {
namespace {

using testing::HasSubstr;
using testing::Not;

float rounded_to(ElementType type, double value) {
  const numeric::Codec codec(type);
  return static_cast<float>(codec.decode(codec.encode(value)));
}

float cut_to_bf16(double value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & 0xFFFF0000);
}

/// Sums of rows, in several ways.
class Truth : public Sandbox {
 protected:
  static constexpr size_t kRows = 600;
  static constexpr size_t kTerms = 512;

  template <class Real, class Add>
  std::vector<Real> sums(Add add, size_t count = kTerms) const {
    std::vector<Real> totals(kRows);
    for (size_t i = 0; i < kRows * kTerms; ++i) {
      if (i % kTerms < count) totals[i / kTerms] = add(totals[i / kTerms], terms[i]);
    }
    return totals;
  }

  template <class Round>
  std::vector<float> stored(Round round) const {
    std::vector<float> values(kRows);
    std::ranges::transform(truth, values.begin(), round);
    return values;
  }

  template <class Real>
  void save(const std::string& name, const std::vector<Real>& values) const {
    write(name + ".bin", {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Real)});
    write(name + ".json", fmt::format(R"({{"n": 3, "y": [{:.17g}]}})", fmt::join(values, ", ")));
  }

  std::vector<float> terms = uniform_floats(kRows * kTerms, -1, 1);
  std::vector<double> truth = sums<double>(std::plus<>());
  std::vector<float> reference = stored([](double t) { return static_cast<float>(t); });
  std::vector<float> in_one_chain = sums<float>(std::plus<>());
  std::vector<float> without_the_last = sums<float>(std::plus<>(), kTerms - 1);
  std::vector<float> in_fp16 =
      sums<float>([](float a, float b) { return rounded_to(ElementType::kFp16, a + b); });
};

TEST_F(Truth, AnotherOrderPassesAndLessPrecisionOrALostTermFails) {
  EXPECT_THAT(in_one_chain, IsWithinRounding(reference, truth));
  EXPECT_THAT(without_the_last, Not(IsWithinRounding(reference, truth)));
  EXPECT_THAT(compare_with_truth(reference, in_fp16, truth).text(),
              HasSubstr("a result that went through fp16"));
  const auto once = stored([](double t) { return rounded_to(ElementType::kFp16, t); });
  EXPECT_THAT(once, Not(IsWithinRounding(reference, truth)));
  EXPECT_THAT(once, IsWithinRounding(reference, truth, {.precision = 10}));
}

TEST_F(Truth, ATruncatingStoreIsNamedAlsoInAWiderFile) {
  const auto nearest = stored([](double t) { return rounded_to(ElementType::kBf16, t); });
  std::vector<float> chained = in_one_chain;
  for (float& value : chained) value = rounded_to(ElementType::kBf16, value);
  EXPECT_THAT(chained, IsWithinRounding(nearest, truth));
  const Report cut = compare_with_truth(nearest, stored(cut_to_bf16), truth);
  EXPECT_FALSE(cut.passed());
  EXPECT_THAT(cut.text(), HasSubstr("a truncating store"));
  const auto shrunk = stored([](double t) { return rounded_to(ElementType::kBf16, t * 0.99); });
  EXPECT_THAT(compare_with_truth(nearest, shrunk, truth).text(),
              testing::AllOf(HasSubstr("FAIL"), Not(HasSubstr("truncating"))));
}

TEST_F(Truth, TheUsualPatternsAreFoundAndAMaskHidesNothing) {
  std::fill_n(truth.begin(), 300, -1e9);
  std::fill_n(reference.begin(), 300, -1e9F);
  std::vector<float> twin = reference;
  std::fill(twin.begin() + 576, twin.end(), 0.0F);
  EXPECT_THAT(compare_with_truth(reference, twin, truth).text(),
              testing::AllOf(HasSubstr("the last 24"), HasSubstr("never written")));
}

TEST_F(Truth, ACheckThatCouldNotFailDoesNotPass) {
  const std::vector<float> zeros(kRows);
  EXPECT_THAT(compare_with_truth(std::vector(zeros), zeros, std::vector<double>(kRows)).text(),
              HasSubstr("too plain"));
  EXPECT_THAT(compare_with_truth(uniform_floats(kRows, -20, 20), zeros, truth).text(),
              HasSubstr("so far from the truth"));
  EXPECT_FALSE(compare_with_truth(std::vector<float>(kRows, NAN), zeros, truth).passed());
  EXPECT_THAT([&] { (void)compare_with_truth(reference, in_fp16, in_one_chain); },
              testing::ThrowsMessage<Error>(HasSubstr("no finer")));
  EXPECT_THAT([&] { (void)compare_with_truth(reference, reference, truth); },
              testing::ThrowsMessage<Error>(HasSubstr("same memory")));
}

TEST_F(Truth, TheCommandTakesRawFilesAndText) {
  save("truth", truth);
  save("reference", reference);
  save("right", in_one_chain);
  save("wrong", without_the_last);
  for (const std::string rest : {"bin --truth truth.bin --dtype fp32", "json --truth truth.json"}) {
    const std::string start = "compare reference." + rest.substr(0, rest.find(' '));
    EXPECT_THAT(twinproof(start + " right." + rest), exits(0, {"within rounding; the error is 0."}));
    EXPECT_THAT(twinproof(start + " wrong." + rest + " --html page.html"),
                exits(1, {"is off by", "what rounding explains"}));
  }
  write("count.json", fmt::format(R"({{"n": 4, "y": [{:.17g}]}})", fmt::join(reference, ", ")));
  EXPECT_THAT(twinproof("compare reference.json count.json --truth truth.json"), exits(1, {"/n is off"}));
  EXPECT_THAT(twinproof("compare reference.json count.json --truth truth.json --key y --terms 9 --json"),
              exits(0, {"times_rounding"}));
  const std::vector<std::pair<std::string, std::string>> refused = {
      {"--truth truth.json --abs 1", "leave out --abs"},
      {"--truth truth.json --key y=abs:1", "a name alone"},
      {"--truth truth.json --terms 0", "at least 1"},
      {"--truth truth.json --precision int8", "precision is"},
      {"--precision tf32", "needs --truth"},
      {"--truth right.json", "same file"},
      {"--truth nowhere.json", "nowhere.json"},
      {"--truth short.json", "does not fit the truth"},
      {"--truth truth.json --html truth.json", "would overwrite"}};
  write("short.json", R"({"n": 3, "y": [1.5, 2.5]})");
  for (const auto& [flags, message] : refused)
    EXPECT_THAT(twinproof("compare reference.json right.json " + flags), exits(2, {message}));
}

TEST_F(Truth, AStepWithATruthNeedsNoTolerance) {
  save("truth", truth);
  save("reference", reference);
  save("right", in_one_chain);
  save("wrong", in_fp16);
  const std::string step =
      "reference = 'cp reference.bin {output}'\ntruth = 'cp truth.bin {output}'\nformat = 'raw'\ndtype = "
      "'fp32'\n";
  row(step + "twin = 'cp right.bin {output}'\nterms = 512\nrepeat = 2\nrepeat_within = 'tolerance'");
  EXPECT_THAT(run(), exits(0, {"600 values within rounding"}));
  EXPECT_THAT(run(), exits(0)) << "the truth of the first run is ours to replace";
  row(step + "twin = 'cp wrong.bin {output}'");
  EXPECT_THAT(run(), exits(1, {"is off by", "went through fp16"}));
  const std::vector<std::pair<std::string, std::string>> refused = {
      {step + "twin = 'true'\ntolerance.abs = 1", "truth replaces the tolerance"},
      {step + "twin = 'cp truth.bin {output}'", "very command of its truth"},
      {"truth = 'true'\ntwin = 'true'", "truth needs a reference"},
      {"reference = 'true'\ntwin = 'true'\nterms = 4", "terms needs a truth"}};
  for (const auto& [keys, message] : refused) {
    row(keys);
    EXPECT_THAT(run(), exits(2, {message}));
  }
}

}  // namespace
}  // namespace twinproof::test::against_truth
