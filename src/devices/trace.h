// Turning a device's trace into a Reading for each call. The meter launches a marker kernel before and after
// each call, so no clock of the host is needed to tell whose work a record is.
#pragma once

#include <cstdint>

#include "devices/meter.h"
#include "twinproof/error.h"

namespace twinproof::devices {

/// One kernel or copy. Its times count ticks of unknown length: a profiler that ran before us may have given
/// CUPTI the processor's cycle counter as its clock.
struct Activity {
  enum class Kind : uint8_t { kKernel, kUpload, kDownload, kOther };

  Kind kind = Kind::kKernel;
  std::string name;
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t device = 0;
  /// It tells one stream from all others in the process.
  uint64_t stream = 0;
  /// The driver numbers the kernels of a context as they are launched, whether or not they are traced.
  int64_t launch = 0;
};

/// What a marker kernel writes.
struct Stamp {
  uint64_t nanoseconds = 0;
  /// The cycles of the multiprocessor that it ran on, and that one's number.
  uint64_t cycles = 0;
  uint64_t multiprocessor = 0;
};

/// The name of the marker kernel contains this.
constexpr std::string_view kMarkerName = "TimingMarker";

/// One call as the host saw it.
struct Window {
  Lane lane = Lane::kUntimed;
  Stamp before;
  Stamp after;
  /// The function was called so many seconds after the first marker had ended.
  double lead = 0;
  /// It has `host` and `elapsed`.
  Reading reading;
};

/// The trace lacks records, because something else has taken over or stopped the tracing.
class TraceLost : public Error {
 public:
  using Error::Error;
};

/// Work on the markers' stream is the meter's own, and is left out. Work on another device counts during a
/// call, and is no stray between calls. Throws TraceLost.
Batch read_trace(std::vector<Activity> trace, std::span<const Window> windows);

}  // namespace twinproof::devices
