// Compiled once for each emulated module, with that module's subgroup width.
#include "gpu/emulated/group.h"
#include "gpu/processor.h"

namespace twinproof::gpu {

std::vector<Identity> list_devices() {
  std::vector<Identity> devices;
  for (int index = 0; index < emulated::kDevices; ++index) {
    const std::string number = std::to_string(index);
    devices.push_back({"GPU-emulated-" + number, "ffff:00:0" + number + ".0", ""});
  }
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  return emulated::make_device(TWINPROOF_SUBGROUP_WIDTH, index);
}

/// It stands in for a GPU.
bool opens_a_processor(int /*index*/) { return false; }

}  // namespace twinproof::gpu
