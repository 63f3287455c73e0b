// NVIDIA cards through NVML, which is loaded at run time; the few types that we use are declared here.
#include <fmt/format.h>

#include <array>
#include <memory>

#include "base/machine.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "devices/discovery.h"
#include "twinproof/error.h"

namespace twinproof::devices {
namespace {

using Handle = void*;

struct PciInfo {
  std::array<char, 16> legacy_address;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> address;
};

struct MemoryInfo {
  uint64_t total, free, used;
};

struct ProcessEntry {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

/// The slow-downs that are no part of normal work. Idling and the power cap are left out: both are routine.
constexpr std::array<std::pair<uint64_t, const char*>, 4> kSlowdowns = {
    {{0x40, "too hot"}, {0x20, "too hot"}, {0x80, "power brake"}, {0x08, "hardware slow-down"}}};

/// True if the library has the function and it returns success, which is 0 in both NVML and CUDA.
template <class... Arguments>
bool call(const base::SharedLibrary& library, const char* name, Arguments... arguments) {
  try {
    return library.function<int(Arguments...)>(name)(arguments...) == 0;
  } catch (const Error&) {
    return false;
  }
}

template <class... Leading>
std::string text_from(const base::SharedLibrary& nvml, const char* name, Leading... leading) {
  std::array<char, 96> text{};
  call(nvml, name, leading..., text.data(), static_cast<unsigned>(text.size()));
  return text.data();
}

DeviceUse use_of(const base::SharedLibrary& nvml, Handle card) {
  DeviceUse use;
  if (MemoryInfo memory{}; call(nvml, "nvmlDeviceGetMemoryInfo", card, &memory))
    use.memory_mib = memory.used >> 20;
  if (std::array<unsigned, 2> rates{}; call(nvml, "nvmlDeviceGetUtilizationRates", card, rates.data()))
    use.busy_percent = rates[0];
  uint64_t reasons = 0;
  call(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", card, &reasons);
  for (const auto& [bit, reason] : kSlowdowns) {
    if ((reasons & bit) != 0 && use.throttling.empty()) use.throttling = reason;
  }
  std::array<ProcessEntry, 128> processes{};
  if (unsigned count = processes.size();
      call(nvml, "nvmlDeviceGetComputeRunningProcesses_v3", card, &count, processes.data())) {
    for (unsigned i = 0; i < count; ++i) {
      const auto info = base::process_info(static_cast<int>(processes.at(i).pid));
      use.processes.push_back(
          fmt::format("pid {}{}", processes.at(i).pid, info ? " (" + info->user + ")" : ""));
    }
  }
  return use;
}

/// The bus carries two words in each cycle of the clock that NVML reports.
double rated_bandwidth_of(const base::SharedLibrary& nvml, Handle card) {
  constexpr unsigned kMemoryClock = 2;
  unsigned bits = 0;
  unsigned megahertz = 0;
  call(nvml, "nvmlDeviceGetMemoryBusWidth", card, &bits);
  call(nvml, "nvmlDeviceGetMaxClockInfo", card, kMemoryClock, &megahertz);
  return 2e6 * megahertz * bits / 8;
}

/// The UUIDs of the cards that CUDA itself offers this process. Only it knows its default "fastest first"
/// order.
std::vector<std::string> uuids_from_cuda() {
  std::vector<std::string> uuids;
  const base::SharedLibrary cuda("libcuda.so.1");
  int count = 0;
  if (!call(cuda, "cuInit", 0U) || !call(cuda, "cuDeviceGetCount", &count)) return uuids;
  for (int i = 0; i < count; ++i) {
    int device = 0;
    std::array<unsigned char, 16> bytes{};
    if (!call(cuda, "cuDeviceGet", &device, i) || !call(cuda, "cuDeviceGetUuid", bytes.data(), device))
      continue;
    std::string& uuid = uuids.emplace_back("GPU");
    for (size_t k = 0; k < bytes.size(); ++k)
      uuid += fmt::format("{}{:02x}", k == 0 || (k >= 4 && k <= 10 && k % 2 == 0) ? "-" : "", bytes[k]);
  }
  return uuids;
}

void apply_visibility(std::vector<Device>& devices) {
  std::optional<std::string> list = base::environment("CUDA_VISIBLE_DEVICES");
  if (!list) return;
  const bool by_number = !list->empty() && list->front() >= '0' && list->front() <= '9';
  if (by_number && devices.size() > 1 && base::environment("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    list = fmt::to_string(fmt::join(uuids_from_cuda(), ","));
  }
  std::vector<std::string> uuids;
  for (Device& device : devices) {
    uuids.push_back(device.uuid);
    device.visible = false;
  }
  for (const size_t index : listed_devices(*list, uuids)) devices[index].visible = true;
}

std::vector<Device> list_cards(const base::SharedLibrary& nvml) {
  std::vector<Device> devices;
  unsigned count = 0;
  call(nvml, "nvmlDeviceGetCount_v2", &count);
  for (unsigned i = 0; i < count; ++i) {
    Handle card = nullptr;
    PciInfo pci{};
    if (!call(nvml, "nvmlDeviceGetHandleByIndex_v2", i, &card)) continue;  // a cgroup keeps it from us
    Device& device = devices.emplace_back();
    device.id = std::to_string(i);
    device.name = text_from(nvml, "nvmlDeviceGetName", card);
    device.uuid = text_from(nvml, "nvmlDeviceGetUUID", card);
    device.driver = text_from(nvml, "nvmlSystemGetDriverVersion");
    device.card = call(nvml, "nvmlDeviceGetPciInfo_v3", card, &pci)
                      ? pci_card(pci.domain, pci.bus, pci.device, 0)
                      : device.uuid;
    // A UUID means the same card under any ordering.
    device.pin = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}, {"CUDA_VISIBLE_DEVICES", device.uuid}};
    if (MemoryInfo memory{}; call(nvml, "nvmlDeviceGetMemoryInfo", card, &memory))
      device.capacity_mib = memory.total >> 20;
    device.use = [nvml, card] { return use_of(nvml, card); };
    device.rated_bandwidth = [nvml, card] { return rated_bandwidth_of(nvml, card); };
  }
  return devices;
}

}  // namespace

Discovery discover_cuda() {
  try {
    const base::SharedLibrary nvml("libnvidia-ml.so.1");
    if (!call(nvml, "nvmlInit_v2"))
      return {.why_none = "the NVIDIA driver is not running, or does not match its library"};
    Discovery discovery{list_cards(nvml), "the NVIDIA driver finds no device"};
    apply_visibility(discovery.devices);
    return discovery;
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    return {.why_none =
                fmt::format("no NVIDIA driver ({} does not load)", reason.substr(0, reason.find(':')))};
  }
}

}  // namespace twinproof::devices
