// The passes give the same totals and bits on every device as on the host, and a device accepts in place only
// what the host's judge accepts.
#include <cstring>

#include "kernels/gpu/device_place.h"
#include "kit/compare/in_place.h"
#include "kit/compare/truth.h"
#include "kit/report/comparison_report.h"
#include "support/gate.h"
#include "support/tensors.h"

namespace twinproof::test::on_devices {
namespace {

using enum ElementType;
using passes::Change;

class Passes : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") {
      place = passes::host_place();
      return;
    }
    if (backends_named(GetParam()).empty()) GTEST_SKIP() << GetParam() << " is absent";
    place = std::make_unique<gpu::DevicePlace>(GetParam(), 0);
    device_ = gpu::Module::find(GetParam()).open_device();
  }

  /// Returns the values as a tensor of `type` at the place.
  TensorView resident(const std::vector<double>& values, ElementType type, const compare::Shape& shape) {
    const numeric::Codec codec(type);
    const auto bytes = std::make_shared<std::vector<std::byte>>(values.size() * codec.bytes());
    for (size_t i = 0; i < values.size(); ++i) codec.store(values[i], &(*bytes)[i * codec.bytes()]);
    memory_.push_back(device_ ? device_->copy_of(bytes->data(), bytes->size())
                              : gpu::Memory(bytes, bytes->data()));
    return {memory_.back().get(), type, shape};
  }

  /// Returns a packed copy on the host.
  TensorView at_home(const TensorView& tensor) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(place->fetch(tensor));
    memory_.emplace_back(bytes);
    return {bytes->data(), tensor.type, tensor.shape};
  }

  std::vector<double> normal(size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = std::normal_distribution()(random);
    return values;
  }

 private:
  std::unique_ptr<gpu::Device> device_;
  std::vector<gpu::Memory> memory_;

 protected:
  std::unique_ptr<passes::Place> place;
  std::unique_ptr<passes::Place> host = passes::host_place();
  std::mt19937 random{1};
};

TEST_P(Passes, MakeTheSameProbesAsTheHost) {
  using Kind = Change::Kind;
  const compare::Shape shape = {3, 7, 50};
  const TensorView from = resident(normal(1050), kBf16, shape);
  const TensorView to = resident(normal(1050), kFp32, shape);
  const TensorView strided(to.data, to.type, shape, {1, 3, 21});
  for (auto kind = Kind::kNone; kind <= Kind::kShorten;
       kind = static_cast<Kind>(static_cast<int>(kind) + 1)) {
    const Change change{kind, 0.3, 0.1, 0.5, 4, {50, 7, 2, 3}, 2, 99};
    const TensorView wanted = at_home(to);
    host->run(passes::copying(at_home(from), wanted, change));
    place->run(passes::copying(from, strided, change));
    EXPECT_TRUE(compared(wanted, at_home(strided)).identical()) << static_cast<int>(kind);
    EXPECT_EQ(compared(at_home(from), wanted).identical(), kind == Kind::kNone);
  }
}

TEST_P(Passes, MeasureTheGapBetweenTwoResults) {
  std::vector<double> one(1000, 1);
  std::vector<double> other = one;
  one[0] = other[0] = one[1] = NAN;
  one[2] = other[2] = other[3] = INFINITY;
  other[998] = 1.25;
  other[999] = 0.75;
  const passes::Totals& totals = place->run(passes::Gap{{{1000}},
                                                        passes::Operand(resident(one, kFp32, {1000})),
                                                        passes::Operand(resident(other, kBf16, {1000}))});
  EXPECT_EQ(totals.sum(passes::Gap::kUnlike), 2);
  EXPECT_EQ(totals.peak(0), 0.25);
  EXPECT_NEAR(totals.typical_root(true), 0.25, 0.06);
}

TEST_P(Passes, ReachTheSameVerdictAsTheHost) {
  const compare::Shape shape = {40, 70};
  const std::vector<double> exact = normal(2800);
  const TensorView truth = resident(exact, kFp64, shape);
  const TensorView reference = resident(exact, kFp16, shape);
  const std::vector<std::pair<std::string, std::function<double(size_t)>>> twins = {
      {"within rounding", [&](size_t i) { return exact[i] * (1 + 1e-7); }},
      {"is off by", [&](size_t i) { return exact[i] * 1.003; }},
      {"is off in row 7", [&](size_t i) { return exact[i] + (i / 70 == 7 ? 1.7e-3 : 0); }},
      {"a NaN", [&](size_t i) { return i == 99 ? NAN : exact[i]; }}};
  for (const auto& [finding, value_at] : twins) {
    std::vector<double> values(exact.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = value_at(i);
    const TensorView twin = resident(values, kFp16, shape);
    const std::string verdict = report::json(compare::compare_with_truth(*place, truth, reference, twin, {}));
    EXPECT_THAT(verdict, testing::HasSubstr(finding));
    EXPECT_EQ(verdict, report::json(compare::compare_with_truth(*host, at_home(truth), at_home(reference),
                                                                at_home(twin), {})));
  }
}

TEST_P(Passes, AcceptInPlaceOnlyWhatTheJudgeAccepts) {
  const compare::Shape shape = {37, 29};
  const std::array oddities =
      std::to_array<double>({NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-40, 65504, 3e38, 1e-6});
  const int rounds = GetParam().starts_with("emulated") ? 60 : 600;
  int accepted = 0;
  int rejected = 0;
  for (int round = 0; round < rounds; ++round) {
    const ElementType type = std::array{kFp32, kFp16, kBf16, kFp64, kFp8E4m3}.at(round % 5);
    const double step = numeric::info_of(type).epsilon();
    const std::array tolerances = std::to_array<Tolerance>({{},
                                                            {.absolute = 4 * step},
                                                            {.relative = 2 * step},
                                                            {.absolute = step, .relative = step},
                                                            {.ulps = 2},
                                                            {.rms = step / 8}});
    const Tolerance& tolerance = tolerances.at(round / 5 % tolerances.size());
    std::vector<double> expected = normal(1073);
    std::vector<double> actual = expected;
    for (double& value : actual) value *= 1 + step * static_cast<double>(round / 30 % 2 * (random() % 2));
    const size_t odd = round % 4 == 0 ? actual.size() - 1 : random() % actual.size();
    if (random() % 2 == 0) expected[odd] = actual[odd] = oddities.at(random() % oddities.size());
    if (random() % 3 == 0)
      actual[odd] =
          random() % 2 == 0 ? actual[odd] * (1 + 3 * step) : oddities.at(random() % oddities.size());
    const std::array sides = {resident(expected, type, shape),
                              resident(actual, round % 7 == 0 ? kFp32 : type, shape)};
    const compare::Comparison judged = compared(at_home(sides[0]), at_home(sides[1]), tolerance);
    const auto in_place = compare::accept_in_place(*place, sides[0], sides[1], tolerance);
    rejected += judged.passed() ? 0 : 1;
    if (!in_place) continue;
    ++accepted;
    ASSERT_TRUE(judged.passed()) << "round " << round << ": " << judged.summary();
    EXPECT_EQ(in_place->special, judged.special);
    EXPECT_EQ(in_place->identical(), judged.identical());
  }
  EXPECT_GT(accepted, (rounds - rejected) / 2);
  EXPECT_GT(rejected, rounds / 10);
}

TEST_P(Passes, LeaveDecoysToTheJudge) {
  const compare::Shape shape = {64, 64};
  std::vector<double> smooth(4096);
  for (size_t i = 0; i < smooth.size(); ++i)
    smooth[i] = 5 + std::sin(0.11 * static_cast<double>(i % 64)) / 8 + static_cast<double>(i >> 6) / 64;
  const std::vector<std::function<double(size_t)>> decoys = {
      [](size_t) { return 0; }, [](size_t) { return 5.5; },
      [&](size_t i) { return smooth[i % 64 == 0 ? i : i - 1]; },
      [&](size_t i) { return smooth[i < 64 ? i : i - 64]; }, [&](size_t i) { return smooth[i % 64]; }};
  for (const auto& decoy : decoys) {
    std::vector<double> values(smooth.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = decoy(i);
    const std::array sides = {resident(smooth, kFp32, shape), resident(values, kFp32, shape)};
    EXPECT_FALSE(compared(at_home(sides[0]), at_home(sides[1]), {.absolute = 10}).passed());
    EXPECT_FALSE(compare::accept_in_place(*place, sides[0], sides[1], {.absolute = 10}));
  }
}

INSTANTIATE_TEST_SUITE_P(, Passes, testing::ValuesIn(kGatedBackends),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace twinproof::test::on_devices
