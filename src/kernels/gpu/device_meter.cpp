#include "kernels/gpu/device_meter.h"

#include <algorithm>

namespace twinproof::gpu {
namespace {

using Clock = std::chrono::steady_clock;
using devices::Lane;

/// A cache does not simply drop its oldest line, so it takes several times its size to empty it.
constexpr size_t kSweptCaches = 5;

}  // namespace

DeviceMeter::DeviceMeter(DevicePlace& place, Settings settings)
    : place_(place),
      settings_(std::move(settings)),
      enqueue_sweep_(place.module().library().function<decltype(enqueue_sweep)>("twinproof_enqueue_sweep")),
      enqueue_marker_(
          place.module().library().function<decltype(enqueue_marker)>("twinproof_enqueue_marker")),
      sweep_bytes_(kSweptCaches * place.device().cache_bytes()),
      swept_(settings_.allocate(sweep_bytes_)),
      before_(place.device().make_timed_event()),
      after_(place.device().make_timed_event()) {
  if (settings_.why_no_trace.empty()) start_tracing();
}

/// CUPTI may agree to trace and then record nothing, as under another tool or a later driver.
void DeviceMeter::start_tracing() {
  try {
    if (place_.module().backend() != "cuda") throw Error("only CUDA has a trace");
    trace_.emplace();
    begin();
    excuse([] {});
    end();
  } catch (const Error& error) {
    trace_.reset();
    settings_.why_no_trace = error.what();
  }
}

void DeviceMeter::sweep(Stream& stream) {
  enqueue_sweep_(stream, {static_cast<std::byte*>(swept_.get()), sweep_bytes_});
}

double DeviceMeter::measure_bandwidth() {
  constexpr int kTrials = 3;
  constexpr int kSweeps = 4;
  const std::unique_ptr<Stream> stream = place_.device().make_stream();
  begin();
  for (int trial = 0; trial < kTrials; ++trial) {
    measure(Lane::kLimit, [&](const Timer&) {
      for (int i = 0; i < kSweeps; ++i) sweep(*stream);
      stream->record(*after_);
      after_->wait();
    });
  }
  const double least = std::ranges::min(end().of(Lane::kLimit), {}, &devices::Reading::seconds).seconds;
  return least > 0 ? kSweeps * static_cast<double>(sweep_bytes_) / least : 0;
}

devices::MeterFacts DeviceMeter::facts() {
  const devices::DeviceUse use = settings_.use();
  // Inside a container the driver's process numbers are not ours, so ours is simply one of them.
  return {.method = trace_ ? "trace" : "events",
          .fallback = settings_.why_no_trace,
          .device = place_.device().name(),
          .bandwidth = measure_bandwidth(),
          .cache_bytes = static_cast<double>(place_.device().cache_bytes()),
          .use = use.describe(),
          .other_processes = std::max(static_cast<int>(use.processes.size()) - 1, 0)};
}

void DeviceMeter::begin() {
  wait();
  if (trace_) trace_->take();
  windows_.clear();
}

void DeviceMeter::chill(Lane /*lane*/, std::span<const TensorView> /*tensors*/) {
  wait();
  place_.device().release_cache();
  sweep(place_.own_stream());
}

devices::Stamp DeviceMeter::mark() {
  if (!trace_) return {};
  auto* const stamp = static_cast<devices::Stamp*>(place_.pinned_scratch());
  enqueue_marker_(place_.own_stream(), stamp);
  wait();
  return *stamp;
}

void DeviceMeter::measure(Lane lane, const Work& work) {
  const auto since = [](Clock::time_point then) { return base::Seconds(Clock::now() - then).count(); };
  wait();
  devices::Window window{.lane = lane, .before = mark()};
  devices::Reading& reading = window.reading;
  const Clock::time_point opened = Clock::now();
  Clock::time_point started;
  bool has_stopped = false;
  const auto start = [&] {
    if (!trace_) place_.own_stream().record(*before_);
    window.lead = since(opened);
    started = Clock::now();
  };
  const auto stop = [&] {
    reading.host = since(started);
    wait();
    reading.elapsed = since(started);
    if (!trace_) place_.own_stream().record(*after_);
    has_stopped = true;
  };
  const auto close = [&] {
    wait();
    reading.unexplained = since(opened) - reading.elapsed;
    window.after = mark();
    windows_.push_back(window);
  };
  try {
    start();
    work([&](const std::function<void()>& function) {
      start();
      function();
      stop();
    });
    if (!has_stopped) stop();
  } catch (const Error&) {
    window.lane = Lane::kUntimed;  // The batch may go on.
    close();
    throw;
  }
  close();
  if (!trace_) windows_.back().reading.seconds = after_->seconds_since(*before_).value_or(reading.elapsed);
}

devices::Batch DeviceMeter::end() {
  wait();
  devices::Batch batch;
  if (trace_) {
    batch = devices::read_trace(trace_->take(), windows_);
  } else {
    for (const devices::Window& window : windows_) {
      if (window.lane != Lane::kUntimed) batch.of(window.lane).push_back(window.reading);
    }
  }
  batch.throttling = settings_.use().throttling;
  return batch;
}

}  // namespace twinproof::gpu
