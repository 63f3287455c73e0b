#pragma once

#include "kernels/gpu/device.h"
#include "devices/discovery.h"

namespace twinproof::gpu {

/// Discovery numbers the cards as the machine does, and a runtime as its environment says. Module::index_of
/// takes this to open the very card whose lock is held.
inline Identity identity_of(const host::Device& device) {
  return {device.uuid, device.card.starts_with("pci-") ? device.card.substr(4) : "", device.id};
}

}  // namespace twinproof::gpu
