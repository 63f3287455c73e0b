// The reference engines. All of them give the same bits.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/module.h"
#include "graph/engine.h"

namespace twinproof::dnn {

/// Plain loops on one thread, which the others are proven against.
std::unique_ptr<graph::Engine> reference_engine();

/// Vectors and threads.
std::unique_ptr<graph::Engine> cpu_engine();

/// The engine must go before its arguments do. A device without fp64 refuses every graph.
std::unique_ptr<graph::Engine> device_engine(const gpu::Module& module, gpu::Device& device);

/// "reference", "cpu", then the GPU backends.
std::vector<std::string> engine_names();

/// Throws Error with the reason if the name is unknown, or if the backend has no module or no device.
std::unique_ptr<graph::Engine> open_engine(const std::string& name);

}  // namespace twinproof::dnn
