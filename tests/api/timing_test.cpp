// `time_calls` on each device that is there. tests/python has `prove` with a timing.
#include "twinproof/timing.h"

#include <thread>

#include "kernels/gpu/device_place.h"
#include "support/gate.h"
#include "twinproof/device.h"

namespace twinproof::test::timed {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class TimeCalls : public testing::TestWithParam<std::string> {};

TEST_P(TimeCalls, SeesWorkOnAStreamOfTheCallersOwn) {
  if (GetParam() == "cpu") GTEST_SKIP() << "the host has no streams";
  if (backends_named(GetParam()).empty()) GTEST_SKIP() << GetParam() << " is absent";
  gpu::DevicePlace place(GetParam(), 0);
  const int64_t count = GetParam().starts_with("emulated") ? 1 << 12 : 1 << 24;
  const auto memory = place.allocate(4 * count);
  const auto fill = [&](int times) {
    for (int i = 0; i < times; ++i)
      place.start(passes::filling({memory.get(), ElementType::kFp32, {count}}, 0));
    if (GetParam() == "sycl") place.finish();
  };
  const Timing timing = time_calls(
      {GetParam()}, [&] { fill(1); }, [&] { fill(32); },
      {.budget = 0.2, .bytes = 4.0 * static_cast<double>(count)});
  EXPECT_EQ(timing.verdict, "faster") << timing.text;
  EXPECT_GT(timing.bandwidth_share, 0);
  if (GetParam() == "cuda") {
    EXPECT_EQ(timing.method, "trace") << timing.text;
    EXPECT_EQ(timing.reference->kernels.at(0).launches, 32);
  } else {
    EXPECT_EQ(timing.method, "events");
    EXPECT_THAT(timing.notes, testing::Contains(HasSubstr("events and a wait for the whole device")));
  }
  EXPECT_THAT([&] { return time_calls({GetParam()}, [&] { fill(1); }, {}, {.budget = 0, .bytes = 1e15}); },
              ThrowsMessage<Error>(HasSubstr("cannot move its 1.00 PB")));
}

INSTANTIATE_TEST_SUITE_P(, TimeCalls, testing::ValuesIn(kGatedBackends),
                         [](const auto& named) { return named.param; });

TEST(TimeCallsOnTheHost, HoldsTheLockUnlessItsThreadDoes) {
  int refusals = 0;
  const auto try_the_lock = [&] {
    EXPECT_THROW(std::ignore = DeviceLock::acquire("cpu.lock", {.patience = std::chrono::seconds(0)}), Error);
    ++refusals;
  };
  const Timing timing = time_calls({}, try_the_lock, {}, {.budget = 0});
  EXPECT_GE(refusals, 6);
  EXPECT_EQ(timing.method, "wall time");
  EXPECT_FALSE(timing.reference);
  const DeviceLock lock = DeviceLock::acquire("cpu.lock");
  EXPECT_GE(
      time_calls({}, [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }, {}, {.budget = 0})
          .twin.seconds.low,
      2e-3);
}

}  // namespace
}  // namespace twinproof::test::timed
