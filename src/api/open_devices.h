// What the public OpenDevices holds.
#pragma once

#include <map>

#include "devices/discovery.h"
#include "kernels/gpu/device_place.h"
#include "kit/prove/timed_calls.h"
#include "twinproof/compare.h"

namespace twinproof {

struct OpenDevices::State {
  std::unique_ptr<passes::Place> host = passes::host_place();
  std::map<std::pair<std::string, int>, gpu::DevicePlace> devices;

  /// How to ask what a device is doing, by its description. It takes milliseconds to find that out.
  std::map<std::string, std::function<twinproof::devices::DeviceUse()>> uses;

  proof::Meters meters();

  /// Opens the device if it is not open, and orders its work after the caller's.
  gpu::DevicePlace& device(const DeviceRef& where) {
    gpu::DevicePlace& place =
        devices.try_emplace({where.backend, where.index}, where.backend, where.index).first->second;
    place.use(where.stream);
    return place;
  }

  passes::Place& at(const DeviceRef& where) { return where.is_host() ? *host : device(where); }
};

}  // namespace twinproof
