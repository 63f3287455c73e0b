// The kernels of device_meter.h. Built into every module.
#pragma once

#include "devices/trace.h"
#include "kernels/gpu/device.h"

namespace twinproof::gpu {

/// Reads memory that is aligned to kAlignment, and so fills the caches with lines that need no writing back.
/// The program finds it as `twinproof_enqueue_sweep`.
void enqueue_sweep(Stream& stream, std::span<std::byte> memory);

/// Writes the device's clocks to pinned memory, on CUDA. The program finds it as `twinproof_enqueue_marker`.
void enqueue_marker(Stream& stream, devices::Stamp* stamp);

}  // namespace twinproof::gpu
