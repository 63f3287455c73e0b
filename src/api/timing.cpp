#include "api/timing.h"

#include <fmt/format.h>

#include "api/device.h"
#include "api/open_devices.h"
#include "kernels/gpu/device_meter.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"
#include "kit/timing/floor.h"
#include "kit/timing/host_meter.h"
#include "kit/timing/sampling.h"

namespace twinproof {
namespace {

Interval interval_of(const std::optional<report::Estimate>& estimate) {
  if (!estimate) return {};
  return {estimate->value, estimate->low.value_or(estimate->value), estimate->high.value_or(estimate->value)};
}

CallTime time_of(const report::Series& series, const report::CallCost& cost) {
  return {interval_of(series.estimate),
          cost.host_seconds,
          cost.elapsed_seconds,
          cost.hertz,
          cost.kernels,
          series.samples};
}

}  // namespace

proof::Meters OpenDevices::State::meters() {
  return [this](const DeviceRef& where, const std::function<std::shared_ptr<void>(size_t)>& allocate,
                const TimingOptions& options) -> std::unique_ptr<devices::Meter> {
    if (where.is_host()) return timing::host_meter();
    const auto [known, is_new] = uses.try_emplace(where.describe(), devices::Device().use);
    if (is_new && (where.backend == "cuda" || where.backend == "hip")) known->second = card_of(where).use;
    return std::make_unique<gpu::DeviceMeter>(
        device(where),
        gpu::DeviceMeter::Settings{allocate, known->second, where.stream, options.why_no_trace});
  };
}

Timing timing_of(const report::StepResult& step) {
  const report::Timing& found = step.timing.value();
  const report::CallTiming& call = found.call.value();
  Timing timing{.twin = time_of(found.twin, call.twin), .method = call.method, .notes = step.notes};
  if (found.against) {
    timing.reference = time_of(*found.against, call.against);
    timing.speedup = interval_of(call.speedup);
    timing.verdict = name_of(call.verdict);
    if (!found.against->estimate)
      timing.unresolved = "the reference has no time: " + found.against->unresolved;
  }
  if (found.twin.estimate) {
    timing.bytes_per_second = call.bytes / found.twin.estimate->value;
    timing.flops_per_second = call.flops / found.twin.estimate->value;
    timing.bandwidth_share = call.bandwidth > 0 ? timing.bytes_per_second / call.bandwidth : 0;
    timing.arithmetic_share = call.arithmetic > 0 ? timing.flops_per_second / call.arithmetic : 0;
  } else {
    timing.unresolved = "the twin has no time: " + found.twin.unresolved;
  }
  std::vector<std::string> lines = report::call_details(found);
  lines.insert(lines.begin(), "Timed: " + report::describe(found) + ".");
  for (const std::string& note : step.notes) lines.push_back("Note: " + note + ".");
  timing.text = fmt::to_string(fmt::join(lines, "\n"));
  timing.record = report::record_of(step);
  return timing;
}

Timing time_calls(const DeviceRef& device, const std::function<void()>& twin,
                  const std::function<void()>& reference, const TimingOptions& options) {
  timing::check(options);
  if (!twin) throw Error("there is no function to time");
  const std::optional<DeviceLock> lock = lock_unless_held(device);
  const OpenDevices devices;
  const std::unique_ptr<devices::Meter> meter = devices.state().meters()(
      device, [&](size_t bytes) { return devices.state().at(device).allocate(bytes); }, options);
  const devices::MeterFacts facts = meter->facts();
  const auto measure = [&](devices::Lane lane, const std::function<void()>& function) {
    if (options.is_cold) {
      meter->chill(lane, {});
    } else {
      meter->excuse(function);
    }
    meter->measure(lane, [&](const Timer& timer) { timer(function); });
  };
  report::StepResult step = timing::sample(*meter, facts, options, [&] {
    measure(devices::Lane::kTwin, twin);
    if (reference) measure(devices::Lane::kReference, reference);
  });
  // The host's meter empties the caches only of the tensors that it is shown.
  if (device.is_host()) step.timing.value().call.value().is_cold = false;
  Timing timing = timing_of(step);
  if (!timing.unresolved.empty()) throw Error(timing.unresolved);
  if (const double floor = timing::floor_of({0, options.bytes}, facts, options.is_cold);
      timing.twin.seconds.median < floor)
    throw Error(
        timing::below_the_floor("the twin seems to take", timing.twin.seconds.median, options.bytes, floor));
  return timing;
}

}  // namespace twinproof
