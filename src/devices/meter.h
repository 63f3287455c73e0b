// A Meter times single calls on one device, a batch at a time. kit/timing has the host's and decides how many
// calls to time; a GPU's is kernels/gpu/device_meter.h.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "twinproof/tensor.h"
#include "twinproof/timing.h"

namespace twinproof::devices {

/// A kernel or a copy of one call.
struct Launch {
  std::string name;
  double seconds = 0;
};

/// The name of the Launch that stands for the rest of a call, if some of its kernels are missing from the
/// trace.
constexpr const char* kUntraced = "kernels that the trace does not show, at most";

/// What one call took, in seconds.
struct Reading {
  /// The device was busy for so long.
  double seconds = 0;
  /// The function returned after `host`, and all its work was complete after `elapsed`.
  double host = 0;
  double elapsed = 0;
  /// For so long, work may have gone on that `seconds` does not count.
  double unexplained = 0;
  /// The calling thread waited for a processor for so long.
  double waited = 0;
  /// The mean rate of the device's clock during the call, or 0 if it is not known.
  double hertz = 0;
  std::vector<Launch> launches = {};
};

/// Whose call is timed. `kLimit` is for work that shows what the device can do. Work that is `kUntimed` is
/// neither counted nor taken for a stray.
enum class Lane : uint8_t { kTwin, kReference, kLimit, kUntimed };

struct Batch {
  /// By lane, in the order of the calls.
  std::array<std::vector<Reading>, 3> readings;
  /// The name of some work that the device did outside every call, if there was any.
  std::string stray;
  /// Why the device's clocks were held down, if they were.
  std::string throttling;

  std::vector<Reading>& of(Lane lane) { return readings.at(static_cast<size_t>(lane)); }
};

struct MeterFacts {
  /// "trace", "events" or "wall time", and the reason if a better method could not be used.
  std::string method;
  std::string fallback;
  std::string device;
  /// The bytes a second at which the device was measured to read its memory, or 0.
  double bandwidth = 0;
  double cache_bytes = 0;
  /// What the card is doing, and how many processes beside ours have it open.
  std::string use;
  int other_processes = 0;
  /// By this share two equal functions may differ in every sample, which their spread cannot show.
  double bias = 0;
};

class Meter {
 public:
  /// Makes a call. If that has parts before and after the function itself, as an adapter in Python has, it
  /// runs the function through the timer. The meter still sees what the other parts give the device.
  using Work = std::function<void(const Timer& timer)>;

  virtual ~Meter() = default;

  virtual MeterFacts facts() = 0;
  virtual void begin() = 0;
  /// Empties the caches for the next call, at least of these tensors.
  virtual void chill(Lane lane, std::span<const TensorView> tensors) = 0;
  /// Starts with an idle device, and waits until it is idle again.
  virtual void measure(Lane lane, const Work& work) = 0;
  /// Throws TraceLost if the calls have disturbed the measurement.
  virtual Batch end() = 0;

  void excuse(const std::function<void()>& work) {
    measure(Lane::kUntimed, [&](const Timer&) { work(); });
  }
};

}  // namespace twinproof::devices
