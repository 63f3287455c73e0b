// The last probe, which times the twin and the reference in turn on values that change with every call.
#pragma once

#include "devices/meter.h"
#include "kit/prove/trial.h"

namespace twinproof::proof {

/// Returns a meter of a device, which takes its memory from `allocate`.
using Meters = std::function<std::unique_ptr<devices::Meter>(
    const DeviceRef& device, const std::function<std::shared_ptr<void>(size_t)>& allocate,
    const TimingOptions& options)>;

/// Leaves the timing in the account, or disproves the twin.
void probe_timed_calls(Trial& trial, const Meters& meters, const ProofOptions& options);

}  // namespace twinproof::proof
