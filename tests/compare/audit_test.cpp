#include <gmock/gmock.h>

#include <cmath>

#include "support/tensors.h"

namespace twinproof::test::audits {
namespace {

using compare::WeakCheck;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> faults(const TensorView& right, const Tolerance& tolerance) {
  return compared(right, right, tolerance, WeakCheck::kFail).faults;
}

TEST(Audit, ZerosWouldPassForASoftmaxOfSmallValues) {
  const std::vector<float> expected(4096, 1.F / 4096);
  const Tolerance loose{.absolute = 1e-2, .relative = 1e-2};
  EXPECT_THAT(faults(expected, loose), Contains(HasSubstr("zeros would satisfy abs 0.01 + rel 0.01")));
  const compare::Comparison warned = compared(expected, expected, loose, WeakCheck::kWarn);
  EXPECT_TRUE(warned.passed());
  EXPECT_THAT(warned.warnings, Contains(HasSubstr("zeros would satisfy")));
}

TEST(Audit, AConstantWouldPassForANarrowRange) {
  const std::vector<float> expected = uniform_floats(4096, 0.5, 1);
  EXPECT_THAT(compared(expected, std::vector(4096, 0.75F), {.absolute = 0.5}, WeakCheck::kFail).summary(),
              HasSubstr("a constant would satisfy abs 0.5"));
  for (const Tolerance& just_enough :
       std::vector<Tolerance>{{.absolute = 0.2501}, {.relative = 0.3334}, {.rms = 0.15}})
    EXPECT_THAT(faults(expected, just_enough), Contains(HasSubstr("a constant")));
  for (const Tolerance& too_little :
       std::vector<Tolerance>{{.absolute = 0.249}, {.relative = 0.332}, {.rms = 0.14}})
    EXPECT_THAT(faults(expected, too_little), Not(Contains(HasSubstr("a constant"))));
}

TEST(Audit, AShiftWouldPassForSmoothRows) {
  std::vector<float> smooth(size_t{8} * 500);
  for (size_t i = 0; i < smooth.size(); ++i) smooth[i] = 2 + std::sin(static_cast<float>(i) / 300);
  EXPECT_THAT(faults({smooth.data(), {8, 500}}, {.absolute = 1e-2}),
              ElementsAre(HasSubstr("a shift by one would satisfy")));
  EXPECT_THAT(faults({smooth.data(), {8, 500}}, {.absolute = 1e-3}), testing::IsEmpty());
}

TEST(Audit, AStaleLastRowWouldHideInAnRms) {
  const std::vector<float> values = uniform_floats(size_t{2000} * 8, -1, 1);
  EXPECT_THAT(faults({values.data(), {2000, 8}}, {.rms = 0.03}),
              ElementsAre(HasSubstr("a stale last row would satisfy rms")));
  EXPECT_THAT(faults({values.data(), {2000, 8}}, {.rms = 0.003}), testing::IsEmpty());
}

TEST(Audit, EvenAnExactCheckOfZerosProvesLittle) {
  EXPECT_THAT(faults(std::vector<float>(64), {}), ElementsAre(HasSubstr("too plain: zeros, or a constant")));
  EXPECT_THAT(faults(std::vector<float>{NAN, 1e-9F, INFINITY}, {.absolute = 1e-3}),
              Contains(HasSubstr("zeros")));
}

TEST(Audit, ASoundCheckPassesAndSaysThatItWasAudited) {
  const std::vector<float> values = uniform_floats(5000, -1, 1);
  for (const Tolerance& tolerance :
       std::vector<Tolerance>{{}, {.absolute = 1e-3}, {.ulps = 100}, {.rms = 1e-4}})
    EXPECT_THAT(compared(values, values, tolerance, WeakCheck::kFail).summary(),
                testing::EndsWith("identical; audited"));
  EXPECT_THAT(faults(std::array{3.5}, {.absolute = 0.1}), testing::IsEmpty()) << "one number is no constant";
}

}  // namespace
}  // namespace twinproof::test::audits
