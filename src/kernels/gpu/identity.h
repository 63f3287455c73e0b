#pragma once

#include "devices/discovery.h"
#include "kernels/gpu/device.h"

namespace twinproof::gpu {

/// Discovery numbers the cards as the machine does, and a runtime as its environment says. Module::index_of
/// takes this to open the very card whose lock is held.
inline Identity identity_of(const devices::Device& device) {
  const bool is_instance = device.uuid.starts_with("MIG-");
  // A runtime that gives the card's UUID for an instance offers the first one only.
  const bool has_address = device.card.starts_with("pci-") && (!is_instance || device.rank == 0);
  return {is_instance ? "GPU" + device.uuid.substr(3) : device.uuid,
          has_address ? device.card.substr(4, device.card.find("-mig") - 4) : "", device.id, device.name};
}

}  // namespace twinproof::gpu
