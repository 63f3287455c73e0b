// The reference engines. All of them give the same bits.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "devices/discovery.h"
#include "graph/engine.h"
#include "kernels/gpu/module.h"

namespace twinproof::dnn {

/// Plain loops on one thread, which the others are proven against.
std::unique_ptr<graph::Engine> reference_engine();

/// Vectors and threads.
std::unique_ptr<graph::Engine> cpu_engine();

/// The engine must go before its arguments do. A device without fp64 refuses every graph.
std::unique_ptr<graph::Engine> device_engine(const gpu::Module& module, gpu::Device& device);

/// "reference", "cpu", then the GPU backends.
std::vector<std::string> engine_names();

/// An engine on a GPU opens `card`, or else its runtime's first device. Throws Error with the reason if the
/// name is unknown, or if the backend has no module or no such device.
std::unique_ptr<graph::Engine> open_engine(const std::string& name,
                                           const std::optional<devices::Device>& card = {});

/// The fastest engine there, which on the host is "cpu".
std::unique_ptr<graph::Engine> open_engine(const DeviceRef& where);

}  // namespace twinproof::dnn
