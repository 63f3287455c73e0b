// The software double, the group sums, and that the emulator shows the faults it is there to show.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "gpu/awkward_double.h"
#include "kernels/gpu/dialect/reduce.h"
#include "numeric/elementary.h"

namespace twinproof::gpu {
namespace {

TEST(SoftDouble, GivesTheBitsOfTheHardware) {
  std::mt19937_64 random(1);
  const auto draw = [&] { return awkward_double(random); };
  for (int i = 0; i < 300'000; ++i) {
    const double a = draw();
    const double b = i % 9 == 0 ? -a * (1 + std::ldexp(1, -(i % 53))) : draw();
    const SoftDouble x{a};
    const SoftDouble y{b};
    const bool agree = x + y == SoftDouble{a + b} && x - y == SoftDouble{a - b} &&
                       x * y == SoftDouble{a * b} && (b == 0 || x / y == SoftDouble{a / b}) &&
                       (x < y) == (a < b) &&
                       (std::abs(a) > 2e9 || static_cast<int32_t>(x) == static_cast<int32_t>(a));
    ASSERT_TRUE(agree) << std::hexfloat << a << " " << b;
    const auto whole = static_cast<int32_t>(random()) >> i % 32;
    ASSERT_TRUE(SoftDouble{whole} == SoftDouble{static_cast<double>(whole)}) << whole;
    ASSERT_TRUE(SoftDouble{static_cast<float>(a)} == SoftDouble{double{static_cast<float>(a)}}) << a;
  }
}

TEST(SoftDouble, ConvertsAsTheHardwareDoes) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 100'000; ++i) {
    // Half of these are near or below the subnormal floats.
    const double a = std::ldexp(awkward_double(random), i % 2 == 0 ? 0 : -130);
    const auto narrow = static_cast<float>(a);
    ASSERT_EQ(static_cast<float>(SoftDouble{a}), narrow) << std::hexfloat << a;
    ASSERT_TRUE(SoftDouble{narrow} == SoftDouble{double{narrow}}) << std::hexfloat << narrow;
    const auto whole = static_cast<int64_t>(random()) >> i % 64;
    ASSERT_TRUE(SoftDouble{whole} == SoftDouble{static_cast<double>(whole)}) << whole;
  }
  EXPECT_TRUE(SoftDouble{INT64_MIN} == SoftDouble{-0x1p63});
}

TEST(SoftDouble, RootsAndLogarithmsHaveTheBitsOfTheHardware) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 100'000; ++i) {
    const double drawn = awkward_double(random);
    const double a = i % 4 == 0 ? drawn * drawn : std::abs(drawn);
    ASSERT_TRUE(sqrt(SoftDouble{a}) == SoftDouble{std::sqrt(a)}) << std::hexfloat << a;
    int soft = 0;
    int hard = 0;
    ASSERT_TRUE(frexp(SoftDouble{drawn}, &soft) == SoftDouble{std::frexp(drawn, &hard)} && soft == hard)
        << std::hexfloat << drawn;
    ASSERT_TRUE(a == 0 || numeric::series_log2(SoftDouble{a}) == SoftDouble{numeric::series_log2(a)})
        << std::hexfloat << a;
  }
}

template <class Kernel>
uint64_t total_of(int width, int groups) {
  uint64_t total = 0;
  const auto device = emulated::make_device(width);
  launch(*device->make_stream(), groups, Kernel{&total});
  return total;
}

struct LargeSum {
  static constexpr int kThreads = 128;
  using Shared = PartialSums<1, kThreads>;
  uint64_t* total;

  void operator()(Group& group, Shared& shared) const {
    add_across_group<64>(group, shared, {(uint64_t{1} << 54) - 1 - group.thread()}, total);
  }
};

TEST(GroupSum, IsExactAtEverySubgroupWidth) {
  for (const int width : {8, 16, 32, 64})
    EXPECT_EQ(total_of<LargeSum>(width, 3), 3 * ((uint64_t{128} << 54) - 128 * 129 / 2)) << width;
}

template <bool kWithBarrier>
struct ReadNeighbour {
  static constexpr int kThreads = 64;
  struct Shared {
    uint32_t values[kThreads];
  };
  uint64_t* total;

  void operator()(Group& group, Shared& shared) const {
    shared.values[group.thread()] = 1;
    if (kWithBarrier) group.barrier();
    atomic_add(total, shared.values[group.thread() ^ 1]);
  }
};

TEST(Emulator, ShowsAMissingBarrier) {
  EXPECT_EQ(total_of<ReadNeighbour<true>>(32, 1), 64U);
  EXPECT_NE(total_of<ReadNeighbour<false>>(32, 1), 64U);
}

struct Assumes32 {
  static constexpr int kThreads = 64;
  struct Shared {};
  uint64_t* total;

  void operator()(Group& group, Shared& /*shared*/) const {
    const uint32_t sum = group.subgroup_sum(1);
    if (group.thread() % 32 == 0) atomic_add(total, sum);
  }
};

TEST(Emulator, ShowsAnAssumedSubgroupWidth) {
  EXPECT_EQ(total_of<Assumes32>(32, 1), 64U);
  EXPECT_NE(total_of<Assumes32>(64, 1), 64U);
}

struct DivergentBarrier {
  static constexpr int kThreads = 64;
  struct Shared {};
  uint64_t* total;

  void operator()(Group& group, Shared& /*shared*/) const {
    if (group.thread() < 32) group.barrier();
  }
};

TEST(EmulatorDeathTest, RefusesABarrierThatOnlySomeReach) {
  EXPECT_DEATH(total_of<DivergentBarrier>(32, 1), "only some threads reach");
}

TEST(Emulator, RunsNothingUntilItIsWaitedFor) {
  const auto device = emulated::make_device(32);
  uint64_t value = 7;
  const auto stream = device->make_stream();
  const auto done = device->make_event();
  stream->zero(&value, sizeof value);
  stream->record(*done);
  EXPECT_EQ(value, 7U);
  done->wait();
  EXPECT_EQ(value, 0U);
}

}  // namespace
}  // namespace twinproof::gpu
