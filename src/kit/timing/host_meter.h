#pragma once

#include <memory>

#include "devices/meter.h"

namespace twinproof::timing {

/// Returns a meter of wall time. Its `chill` evicts the given tensors from every level of cache, and leaves
/// the program's own code and data there.
std::unique_ptr<devices::Meter> host_meter();

}  // namespace twinproof::timing
