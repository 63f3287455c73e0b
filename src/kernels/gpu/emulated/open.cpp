// Compiled once for each emulated module, with that module's subgroup width.
#include "kernels/gpu/emulated/group.h"
#include "kernels/gpu/processor.h"

namespace twinproof::gpu {

std::vector<Identity> list_devices() {
  // As with CUDA's "fastest first", the order is not that of the bus.
  return {{"", "0000:02:00.0", ""}, {"", "0000:01:00.0", ""}};
}

std::unique_ptr<Device> open_device(int index) {
  return emulated::make_device(TWINPROOF_SUBGROUP_WIDTH, index);
}

/// It stands in for a GPU.
bool opens_a_processor(int /*index*/) { return false; }

}  // namespace twinproof::gpu
