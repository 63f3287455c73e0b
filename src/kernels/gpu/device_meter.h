#pragma once

#include "devices/cupti.h"
#include "devices/discovery.h"
#include "kernels/gpu/device_place.h"
#include "kernels/gpu/timing_kernels.h"

namespace twinproof::gpu {

/// Times calls from the device's own trace, or else between two events with a wait for the whole device
/// before the second. Its own work goes to the place's own stream.
class DeviceMeter final : public devices::Meter {
 public:
  struct Settings {
    /// Gives the memory that empties the caches.
    std::function<Memory(size_t)> allocate;
    std::function<devices::DeviceUse()> use;
    /// The caller's stream, which SYCL must wait for by name.
    std::optional<void*> stream;
    /// Why the trace must not be used, if it must not.
    std::string why_no_trace;
  };

  DeviceMeter(DevicePlace& place, Settings settings);

  devices::MeterFacts facts() override;
  void begin() override;
  void chill(devices::Lane lane, std::span<const TensorView> tensors) override;
  void measure(devices::Lane lane, const Work& work) override;
  devices::Batch end() override;

 private:
  void start_tracing();
  void sweep(Stream& stream);
  void wait() { place_.wait_for_all(settings_.stream); }
  devices::Stamp mark();
  double measure_bandwidth();

  DevicePlace& place_;
  Settings settings_;
  decltype(enqueue_sweep)* enqueue_sweep_;
  decltype(enqueue_marker)* enqueue_marker_;
  size_t sweep_bytes_;
  Memory swept_;
  std::unique_ptr<Event> before_;
  std::unique_ptr<Event> after_;
  std::optional<devices::CuptiTrace> trace_;
  std::vector<devices::Window> windows_;
};

}  // namespace twinproof::gpu
