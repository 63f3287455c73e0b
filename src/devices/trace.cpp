#include "devices/trace.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinproof::devices {
namespace {

using Kind = Activity::Kind;

/// Counts the ticks in which at least one of the activities ran. They are in the order of their starts.
uint64_t busy_ticks(std::span<const Activity> activities) {
  uint64_t busy = 0;
  uint64_t reached = 0;
  for (const Activity& activity : activities) {
    if (activity.end <= reached) continue;
    busy += activity.end - std::max(activity.start, reached);
    reached = activity.end;
  }
  return busy;
}

/// A call that downloads and then uploads may have had the host do its work, so the time between counts.
uint64_t ticks_for_the_host(std::span<const Activity> activities) {
  const auto first = std::ranges::find(activities, Kind::kDownload, &Activity::kind);
  auto end = activities.end();
  while (end != first && std::prev(end)->kind != Kind::kUpload) --end;
  if (end == first) return 0;
  const std::span trip(first, end);
  return std::ranges::max(trip, {}, &Activity::end).end - first->start - busy_ticks(trip);
}

/// A call could switch the tracing off around its work. The driver may do a copy or a fill with a kernel.
bool has_untraced_kernels(const Activity& opening, const Activity& closing, std::span<const Activity> work) {
  const auto may_have_a_number = [&](const Activity& one) {
    return one.kind != Kind::kKernel || (one.launch > opening.launch && one.launch < closing.launch);
  };
  return closing.launch - opening.launch - 1 > std::ranges::count_if(work, may_have_a_number);
}

Reading reading_of(const Window& window, const Activity& opening, const Activity& closing,
                   std::span<const Activity> work, double tick) {
  const auto seconds = [tick](uint64_t ticks) { return static_cast<double>(ticks) * tick; };
  Reading reading = window.reading;
  uint64_t last_end = opening.end;
  for (const Activity& activity : work) {
    reading.launches.push_back({activity.name, seconds(activity.end - activity.start)});
    last_end = std::max(last_end, activity.end);
  }
  const uint64_t for_the_host = ticks_for_the_host(work);
  if (for_the_host > 0) reading.launches.push_back({"waiting for the host", seconds(for_the_host)});
  reading.seconds = seconds(busy_ticks(work) + for_the_host);
  const double explained = std::max(reading.host, seconds(last_end - opening.end) - window.lead);
  reading.unexplained = std::max(reading.elapsed - explained, 0.0);
  if (has_untraced_kernels(opening, closing, work) && reading.elapsed > reading.seconds) {
    reading.launches.push_back({kUntraced, reading.elapsed - reading.seconds});
    reading.seconds = reading.elapsed;
    reading.unexplained = 0;
  }
  const Stamp& before = window.before;
  const Stamp& after = window.after;
  if (before.multiprocessor == after.multiprocessor && after.cycles > before.cycles) {
    reading.hertz = 1e9 * static_cast<double>(after.cycles - before.cycles) /
                    static_cast<double>(after.nanoseconds - before.nanoseconds);
  }
  return reading;
}

}  // namespace

Batch read_trace(std::vector<Activity> trace, std::span<const Window> windows) {
  Batch batch;
  if (windows.empty()) return batch;
  std::ranges::stable_sort(trace, {}, &Activity::start);
  const auto is_marker = [](const Activity& one) { return one.name.find(kMarkerName) != std::string::npos; };
  const auto first = std::ranges::find_if(trace, is_marker);
  const uint64_t ours = first == trace.end() ? 0 : first->stream;
  std::vector<Activity> markers;
  std::vector<Activity> work;
  for (Activity& activity : trace) {
    if (activity.stream != ours) {
      work.push_back(std::move(activity));
    } else if (is_marker(activity)) {
      markers.push_back(std::move(activity));
    }
  }
  if (markers.size() != 2 * windows.size() || markers.front().start == markers.back().start) {
    throw TraceLost(fmt::format("the device's trace holds {} of the {} markers that were launched",
                                markers.size(), 2 * windows.size()));
  }
  const double tick =
      1e-9 * static_cast<double>(windows.back().after.nanoseconds - windows.front().before.nanoseconds) /
      static_cast<double>(markers.back().start - markers.front().start);
  auto next = work.begin();
  const auto pass_over = [&](auto end) {
    const auto stray = std::ranges::find(next, end, markers.front().device, &Activity::device);
    if (stray != end) batch.stray = stray->name;
  };
  for (size_t i = 0; i < windows.size(); ++i) {
    const auto begin = std::ranges::lower_bound(next, work.end(), markers[2 * i].start, {}, &Activity::start);
    pass_over(begin);
    next = std::ranges::lower_bound(begin, work.end(), markers[2 * i + 1].end, {}, &Activity::start);
    if (windows[i].lane == Lane::kUntimed) continue;
    batch.of(windows[i].lane)
        .push_back(reading_of(windows[i], markers[2 * i], markers[2 * i + 1], {begin, next}, tick));
  }
  pass_over(work.end());
  return batch;
}

}  // namespace twinproof::devices
