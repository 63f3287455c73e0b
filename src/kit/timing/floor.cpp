#include "kit/timing/floor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/machine.h"
#include "kit/report/wording.h"

namespace twinproof::timing {
namespace {

/// No card's last cache is more than about five times as fast as its memory.
constexpr double kCacheSpeed = 8;
/// A kernel may beat the bandwidth that we measured by a few percent.
constexpr double kLeeway = 1.25;
/// A core loads two lines of 64 bytes in a cycle at 4 GHz.
constexpr double kCoreBandwidth = 512e9;
/// This is beyond the memory of any card.
constexpr double kAnyCardsBandwidth = 25e12;
/// An empty kernel takes about a microsecond, and it takes longer than this to read a processor's clock.
constexpr double kLeastOnACard = 200e-9;
constexpr double kLeastOnTheHost = 10e-9;

double on_the_host(double bytes) { return bytes / (kCoreBandwidth * base::core_count()); }

}  // namespace

double floor_of(const Traffic& traffic, const devices::MeterFacts& facts, bool is_cold) {
  const double bytes = traffic.read + traffic.written;
  if (facts.bandwidth == 0) return on_the_host(bytes);
  const double cached = std::min(is_cold ? traffic.written : bytes, facts.cache_bytes);
  return std::max(bytes / kCacheSpeed, bytes - cached) / (kLeeway * facts.bandwidth);
}

double floor_of_a_report(double bytes, bool is_on_a_card, double rated_bandwidth) {
  if (!is_on_a_card) return std::max(on_the_host(bytes), kLeastOnTheHost);
  return std::max(bytes / (kCacheSpeed * (rated_bandwidth > 0 ? rated_bandwidth : kAnyCardsBandwidth)),
                  kLeastOnACard);
}

std::string below_the_floor(const std::string& who, double seconds, double bytes, double floor) {
  return fmt::format("{} {}, and {} in less than {}", who, report::duration(seconds),
                     bytes > 0 ? "this device cannot move its " + report::quantity(bytes, "B")
                               : "no work on this device is done",
                     report::duration(floor));
}

}  // namespace twinproof::timing
