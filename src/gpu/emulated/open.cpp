// Compiled once for each emulated module, with that module's subgroup width.
#include "gpu/copy_rows.h"
#include "gpu/emulated/group.h"
#include "gpu/processor.h"

namespace twinproof::gpu {

std::unique_ptr<Device> open_device() { return emulated::make_device(TWINPROOF_SUBGROUP_WIDTH); }

/// It stands in for a GPU.
bool opens_a_processor() { return false; }

bool is_reachable(const void* address) { return address != nullptr; }

}  // namespace twinproof::gpu
