// The GPUs of this machine, as each API sees them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"

namespace twinproof::devices {

/// What a card is doing now, as far as its driver tells.
struct DeviceUse {
  std::optional<int64_t> memory_mib;
  std::optional<int> busy_percent;
  std::vector<std::string> processes;
  std::string throttling;  // why its clocks are held down; empty if they are not

  std::string describe() const;
};

struct Device {
  /// The number among the machine's cards (CUDA's in bus order, as nvidia-smi counts), CARD:INSTANCE for a
  /// MIG instance, or SYCL's selector.
  std::string id;
  std::string name;
  /// Names the physical card, whichever API reaches it: its PCI address where that is known.
  std::string card;
  std::string uuid;
  std::string driver;
  bool is_gpu = true;
  /// False if our own environment, as set by a scheduler, hides it.
  bool visible = true;
  /// Its place in the list that makes it visible.
  size_t rank = 0;
  /// Makes this the only device that a child sees.
  base::Environment pin;
  std::function<DeviceUse()> use = [] { return DeviceUse{}; };
  std::optional<int64_t> capacity_mib;
  /// Returns the bytes a second that its memory is built for, or 0 if the driver does not tell.
  std::function<double()> rated_bandwidth = [] { return 0.0; };

  std::string lock_name() const { return card + ".lock"; }
};

struct Discovery {
  std::vector<Device> devices;
  std::string why_none;
  /// What the API's programs need in order to start at all.
  base::Environment environment;
};

Discovery discover_cuda();
Discovery discover_hip(const std::filesystem::path& sysfs = "/sys");
Discovery discover_sycl();

/// For each of kGpuBackends; nothing for another backend.
std::optional<Discovery> discover(const std::string& backend);

/// The first visible device, by rank, with this `id` or within that card; without one, whose name or UUID
/// contains `match`. Throws with the reason if there is none.
Device choose_device(const Discovery& discovery, const std::string& id, const std::string& match);

/// "pci-0000:01:00.0"
std::string pci_card(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// The indices that a *_VISIBLE_DEVICES list selects among devices with these UUIDs, in its order. As in the
/// drivers, the list ends at its first item that names no device.
/// Only the first `numbered` of them have a number.
std::vector<size_t> listed_devices(const std::string& list, const std::vector<std::string>& uuids,
                                   size_t numbered = SIZE_MAX);

}  // namespace twinproof::devices
