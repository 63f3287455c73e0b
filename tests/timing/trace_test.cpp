// Reading a device's trace, from records that are made up here.
#include "devices/trace.h"

#include <gmock/gmock.h>

#include "devices/cupti_records.h"

#if __has_include(<cupti_activity.h>)
#include <cupti_activity.h>
#define HAS_CUPTI_HEADER
#endif

namespace twinproof::devices {
namespace {

using Kind = Activity::Kind;
using testing::DoubleNear;

constexpr uint64_t kOurStream = 7;
constexpr double kMicrosecond = 1e-6;

/// Builds a trace whose clock ticks three times in a nanosecond. Call `k` lasts from 1000 k to 1000 k + 900
/// µs.
class Trace : public testing::Test {
 protected:
  void add(const std::string& name, uint64_t from, uint64_t to, uint64_t stream = 1,
           Kind kind = Kind::kKernel) {
    activities.push_back(
        {kind, name, ticks(from), ticks(to), 0, stream, kind == Kind::kKernel ? ++launches : 0});
  }

  void call(Lane lane, const std::function<void()>& work, double elapsed = 0) {
    const uint64_t start = 1000 * windows.size();
    add(std::string(kMarkerName), start, start + 1, kOurStream);
    work();
    add(std::string(kMarkerName), start + 900, start + 901, kOurStream);
    windows.push_back({lane, {1000 * start, 0}, {1000 * (start + 900), 1'800'000}, 0, {.elapsed = elapsed}});
  }

  Reading only_reading() { return read_trace(activities, windows).of(Lane::kTwin).at(0); }

  static uint64_t ticks(uint64_t microseconds) { return 5 + 3000 * microseconds; }

  std::vector<Activity> activities;
  std::vector<Window> windows;
  int64_t launches = 0;
};

TEST_F(Trace, CountsOverlappingWorkOnceAndGapsNotAtAll) {
  call(Lane::kTwin, [&] {
    add("a", 10, 30);
    add("b", 20, 40, 2);
    add("inside", 22, 24, 3);
    add("copy", 100, 105, 1, Kind::kOther);
  });
  const Reading reading = only_reading();
  EXPECT_THAT(reading.seconds, DoubleNear(35 * kMicrosecond, 1e-12));
  EXPECT_EQ(reading.launches.size(), 4);
  EXPECT_THAT(reading.hertz, DoubleNear(2e9, 1));
}

TEST_F(Trace, GivesEachCallItsOwnWorkAndLeavesOutTheMeters) {
  call(Lane::kTwin, [&] { add("twin", 10, 12); });
  add("sweep", 910, 990, kOurStream);
  call(Lane::kUntimed, [&] { add("truth", 1010, 1800); });
  call(Lane::kReference, [&] { add("reference", 2010, 2015); });
  std::ranges::reverse(activities);
  Batch batch = read_trace(activities, windows);
  EXPECT_EQ(batch.stray, "");
  EXPECT_THAT(batch.of(Lane::kTwin).at(0).seconds, DoubleNear(2 * kMicrosecond, 1e-12));
  EXPECT_THAT(batch.of(Lane::kReference).at(0).seconds, DoubleNear(5 * kMicrosecond, 1e-12));
}

TEST_F(Trace, NamesWorkBetweenOrAfterTheCallsUnlessItIsAnotherDevices) {
  for (const uint64_t start : {950, 1950}) {
    activities.clear();
    windows.clear();
    call(Lane::kTwin, [] {});
    call(Lane::kReference, [] {});
    add("late", start, start + 5);
    EXPECT_EQ(read_trace(activities, windows).stray, "late");
    activities.back().device = 1;
    EXPECT_EQ(read_trace(activities, windows).stray, "");
  }
}

TEST_F(Trace, CountsARoundTripThroughTheHost) {
  call(Lane::kTwin, [&] {
    add("up", 5, 10, 1, Kind::kUpload);
    add("down", 100, 110, 1, Kind::kDownload);
    add("up", 500, 510, 1, Kind::kUpload);
    add("down", 800, 810, 1, Kind::kDownload);
  });
  EXPECT_THAT(only_reading().seconds, DoubleNear((5 + 410 + 10) * kMicrosecond, 1e-12));
}

TEST_F(Trace, CountsTheWholeCallIfAKernelIsMissing) {
  const auto work = [&] {
    ++launches;
    add("seen", 700, 702);
  };
  call(Lane::kTwin, work, 705 * kMicrosecond);
  EXPECT_EQ(only_reading().seconds, 705 * kMicrosecond);
}

TEST_F(Trace, TellsHowLongTheWaitWentOnAfterTheLastRecord) {
  call(Lane::kTwin, [&] { add("seen", 11, 21); }, 820 * kMicrosecond);
  EXPECT_THAT(only_reading().unexplained, DoubleNear(800 * kMicrosecond, 1e-12));
}

TEST_F(Trace, IsRefusedWithoutAllItsMarkers) {
  call(Lane::kTwin, [] {});
  activities.pop_back();
  EXPECT_THROW(only_reading(), TraceLost);
  activities.clear();
  EXPECT_THROW(only_reading(), TraceLost);
}

TEST(CuptiRecords, AreLaidOutAsInTheToolkit) {
#ifdef HAS_CUPTI_HEADER
#define EXPECT_SAME_PLACE(ours, member, theirs, their_member) \
  EXPECT_EQ(offsetof(cupti::ours, member), offsetof(CUpti_Activity##theirs, their_member))
  EXPECT_SAME_PLACE(Kernel, start, Kernel9, start);
  EXPECT_SAME_PLACE(Kernel, completed, Kernel9, completed);
  EXPECT_SAME_PLACE(Kernel, stream, Kernel9, streamId);
  EXPECT_SAME_PLACE(Kernel, grid, Kernel9, gridId);
  EXPECT_SAME_PLACE(Kernel, name, Kernel9, name);
  EXPECT_SAME_PLACE(Transfer, direction, Memcpy5, copyKind);
  EXPECT_SAME_PLACE(Transfer, stream, Memcpy5, streamId);
  EXPECT_SAME_PLACE(Transfer, stream, Memset4, streamId);
  EXPECT_SAME_PLACE(Transfer, stream, MemcpyPtoP4, streamId);
  EXPECT_EQ(uint32_t{cupti::kKernel}, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  EXPECT_EQ(uint32_t{cupti::kPeerCopy}, CUPTI_ACTIVITY_KIND_MEMCPY2);
  EXPECT_EQ(cupti::kDeviceToHost, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
#else
  GTEST_SKIP() << "CUPTI's header is not on the compiler's path";
#endif
}

}  // namespace
}  // namespace twinproof::devices
