// The places where a twin takes a short cut, tried on every input or on the worst ones.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kernels/video/metrics/motion/formulas.h"
#include "kernels/video/metrics/vif/formulas.h"
#include "support/sums.h"

namespace twinproof::video {
namespace {

TEST(VifLog, TableIsTheSpecifications) {
  const auto& table = vif::log_table();
  for (int i = 0; i < vif::kLogTableSize; ++i) {
    ASSERT_EQ(table[i] + 30720, std::floor(2048 * std::log2(32768 + i) + 0.5 + 0x1p-10)) << i;
  }
  EXPECT_EQ(std::accumulate(table.begin(), table.end(), 30720 * vif::kLogTableSize), 1044032097);
}

TEST(VifLog, SimdGuessIsRightForEveryMantissaOnEveryInstructionSet) {
  for (const char* set : {"avx512", "avx2", "sse4", "widest", "emu128"}) {
    if (test::why_absent(set)) continue;
    test::select_instruction_set(set);
    for (uint32_t mantissa = 32768; mantissa < 65536; ++mantissa) {
      for (const int shift : {2, 8, 9, 15}) {
        for (const uint32_t u : {mantissa << shift, ((mantissa + 1) << shift) - 1}) {
          ASSERT_EQ(vif::simd_log(static_cast<int32_t>(u)), vif::integer_log(u, vif::log_table().data()))
              << set << " " << u;
        }
      }
    }
  }
}

TEST(MotionBlur, HalvedSumEqualsThe33BitOne) {
  using namespace motion;
  for (int32_t outer = -131070; outer <= 131070; outer += 3) {
    for (const int32_t centre : {-65535, -1, 0, 12345, 65535}) {
      const int64_t sum =
          int64_t{kOuterTap} * outer + int64_t{kInnerTap} * 2 * centre + int64_t{kCentreTap} * centre;
      ASSERT_EQ(blur(outer, 2 * centre, centre), numeric::round_shift(sum, 16)) << outer << " " << centre;
    }
  }
}

}  // namespace
}  // namespace twinproof::video
