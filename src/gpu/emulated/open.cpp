// Compiled once for each emulated module, with that module's subgroup width.
#include "gpu/copy_rows.h"
#include "gpu/emulated/group.h"

namespace twinproof::gpu {

std::unique_ptr<Device> open_device() { return emulated::make_device(TWINPROOF_SUBGROUP_WIDTH); }

bool is_reachable(const void* address) { return address != nullptr; }

}  // namespace twinproof::gpu
