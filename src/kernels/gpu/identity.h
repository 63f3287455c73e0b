#pragma once

#include "devices/discovery.h"
#include "kernels/gpu/device.h"

namespace twinproof::gpu {

/// Discovery numbers the cards as the machine does, and a runtime as its environment says. Module::index_of
/// takes this to open the very card whose lock is held.
inline Identity identity_of(const devices::Device& device) {
  return {device.uuid, device.card.starts_with("pci-") ? device.card.substr(4) : "", device.id};
}

}  // namespace twinproof::gpu
