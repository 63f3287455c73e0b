// The time for which a device is busy with one call (docs/kernel-timing.md).
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "twinproof/device_ref.h"
#include "twinproof/error.h"

namespace twinproof {

struct TimingOptions {
  /// Whether the caches are emptied before each call.
  bool is_cold = true;
  /// Sampling goes on until each 95% interval is within this share of its value, or for `budget` seconds.
  double interval = 0.02;
  double budget = 2;
  /// What one call must compute and move, if that is known. A time that the bytes do not allow is refused.
  double flops = 0;
  double bytes = 0;
  /// A reason to time with events although a trace could be had, such as a profiler that is running.
  std::string why_no_trace = {};
};

/// Runs a function between the readings of a clock.
using Timer = std::function<void(const std::function<void()>&)>;

/// A value and its 95% interval.
struct Interval {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// The launches of one kernel, or the copies of one kind, in one call.
struct KernelTime {
  std::string name;
  double seconds = 0;
  double launches = 0;
};

struct CallTime {
  Interval seconds;
  /// The function returns after `host_seconds`, and its work is complete after `elapsed_seconds`.
  double host_seconds = 0;
  double elapsed_seconds = 0;
  /// The rate of the device's clock during the calls, or 0 if it is not known.
  double hertz = 0;
  /// The longest comes first. Only a trace shows them.
  std::vector<KernelTime> kernels;
  std::vector<double> samples;
};

struct Timing {
  /// Why there is no time, if there is none. The times are then 0.
  std::string unresolved;
  CallTime twin;
  /// These three are empty without a reference. The verdict is "faster", "slower", "same" or "unresolved".
  std::optional<CallTime> reference;
  std::optional<Interval> speedup;
  std::string verdict;
  /// "trace", "events" or "wall time".
  std::string method;
  /// The twin's rates, and their shares of what the device was measured to reach. Each is 0 if not known.
  double bytes_per_second = 0;
  double bandwidth_share = 0;
  double flops_per_second = 0;
  double arithmetic_share = 0;
  std::vector<std::string> notes;
  /// The whole account, for people.
  std::string text;
  /// As Report::record.
  std::string record;
};

/// Times a function that gives work to `device`, or two in turn, under the device's lock unless this thread
/// holds it. They may use any stream, except on SYCL, where `device` must name their queue. It sees no
/// results; `prove` with ProofOptions::timing judges those too. Throws Error if there is no time to report.
[[nodiscard]] TWINPROOF_API Timing time_calls(const DeviceRef& device, const std::function<void()>& twin,
                                              const std::function<void()>& reference = {},
                                              const TimingOptions& options = {});

}  // namespace twinproof
