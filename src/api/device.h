// What the rest of the library needs of twinproof/device.h.
#pragma once

#include "devices/discovery.h"
#include "twinproof/device.h"

namespace twinproof {

/// Throws as lock_name_of does.
devices::Device card_of(const DeviceRef& device);

/// Takes the lock of a device, or the host's, unless this thread has taken it already.
std::optional<DeviceLock> lock_unless_held(const DeviceRef& device);

}  // namespace twinproof
