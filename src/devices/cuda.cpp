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

/// `device` is `card`, or an instance of it.
DeviceUse use_of(const base::SharedLibrary& nvml, Handle device, Handle card) {
  DeviceUse use;
  if (MemoryInfo memory{}; call(nvml, "nvmlDeviceGetMemoryInfo", device, &memory))
    use.memory_mib = memory.used >> 20;
  if (std::array<unsigned, 2> rates{}; call(nvml, "nvmlDeviceGetUtilizationRates", device, rates.data()))
    use.busy_percent = rates[0];
  uint64_t reasons = 0;
  call(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", card, &reasons);
  for (const auto& [bit, reason] : kSlowdowns) {
    if ((reasons & bit) != 0 && use.throttling.empty()) use.throttling = reason;
  }
  std::array<ProcessEntry, 128> processes{};
  if (unsigned count = processes.size();
      call(nvml, "nvmlDeviceGetComputeRunningProcesses_v3", device, &count, processes.data())) {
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

/// A card, or a MIG instance of one.
struct Unit {
  Device device;
  size_t card = 0;
  /// The name that an instance had before it had a UUID, which CUDA still takes.
  std::string path;
};

struct Machine {
  std::vector<std::string> card_uuids;
  std::vector<Unit> units;
};

void apply_visibility(Machine& machine) {
  std::vector<Unit>& units = machine.units;
  const size_t cards = machine.card_uuids.size();
  std::optional<std::string> list = base::environment("CUDA_VISIBLE_DEVICES");
  const bool by_number = list && !list->empty() && list->front() >= '0' && list->front() <= '9';
  if (by_number && cards > 1 && base::environment("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    list = fmt::to_string(fmt::join(uuids_from_cuda(), ","));
  }
  std::vector<std::string> names = machine.card_uuids;
  for (Unit& unit : units) {
    // CUDA's own answer does not say whether a UUID is a card's or an instance's.
    names.insert(names.end(),
                 {unit.device.uuid, std::string(unit.device.uuid).replace(0, 3, "GPU"), unit.path});
    unit.device.visible = !list;
    unit.device.rank = &unit - units.data();
  }
  size_t rank = 0;
  for (const size_t index : listed_devices(list.value_or(""), names, cards)) {
    for (size_t i = 0; i < units.size(); ++i) {
      const bool is_meant = index < cards ? units[i].card == index : (index - cards) / 3 == i;
      if (is_meant && !std::exchange(units[i].device.visible, true)) units[i].device.rank = rank++;
    }
  }
}

Device device_of(const base::SharedLibrary& nvml, Handle handle) {
  Device device{.name = text_from(nvml, "nvmlDeviceGetName", handle),
                .uuid = text_from(nvml, "nvmlDeviceGetUUID", handle),
                .driver = text_from(nvml, "nvmlSystemGetDriverVersion")};
  // A UUID means the same device under any ordering.
  device.pin = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}, {"CUDA_VISIBLE_DEVICES", device.uuid}};
  if (MemoryInfo memory{}; call(nvml, "nvmlDeviceGetMemoryInfo", handle, &memory))
    device.capacity_mib = memory.total >> 20;
  return device;
}

bool is_divided(const base::SharedLibrary& nvml, Handle card) {
  unsigned now = 0;
  unsigned after_reset = 0;
  return call(nvml, "nvmlDeviceGetMigMode", card, &now, &after_reset) && now == 1;
}

/// Compute instances of one GPU instance share its memory and cache, and so its lock.
void add_instances(const base::SharedLibrary& nvml, Handle card, const Unit& whole,
                   std::vector<Unit>& units) {
  unsigned most = 0;
  call(nvml, "nvmlDeviceGetMaxMigDeviceCount", card, &most);
  for (unsigned i = 0; i < most; ++i) {
    Handle instance = nullptr;
    unsigned gpu_instance = 0;
    unsigned compute_instance = 0;
    if (!call(nvml, "nvmlDeviceGetMigDeviceHandleByIndex", card, i, &instance)) continue;
    call(nvml, "nvmlDeviceGetGpuInstanceId", instance, &gpu_instance);
    call(nvml, "nvmlDeviceGetComputeInstanceId", instance, &compute_instance);
    Device device = device_of(nvml, instance);
    device.id = fmt::format("{}:{}", whole.device.id, i);
    device.card = fmt::format("{}-mig{}", whole.device.card, gpu_instance);
    device.use = [nvml, instance, card] { return use_of(nvml, instance, card); };
    units.push_back({std::move(device), whole.card,
                     fmt::format("MIG-{}/{}/{}", whole.device.uuid, gpu_instance, compute_instance)});
  }
}

Machine survey(const base::SharedLibrary& nvml) {
  Machine machine;
  unsigned count = 0;
  call(nvml, "nvmlDeviceGetCount_v2", &count);
  for (unsigned i = 0; i < count; ++i) {
    Handle card = nullptr;
    PciInfo pci{};
    if (!call(nvml, "nvmlDeviceGetHandleByIndex_v2", i, &card)) continue;  // a cgroup keeps it from us
    Unit whole{device_of(nvml, card), machine.card_uuids.size()};
    Device& device = whole.device;
    machine.card_uuids.push_back(device.uuid);
    device.id = std::to_string(i);
    device.card = call(nvml, "nvmlDeviceGetPciInfo_v3", card, &pci)
                      ? pci_card(pci.domain, pci.bus, pci.device, 0)
                      : device.uuid;
    device.use = [nvml, card] { return use_of(nvml, card, card); };
    device.rated_bandwidth = [nvml, card] { return rated_bandwidth_of(nvml, card); };
    if (is_divided(nvml, card)) {
      add_instances(nvml, card, whole, machine.units);
    } else {
      machine.units.push_back(std::move(whole));
    }
  }
  return machine;
}

}  // namespace

Discovery discover_cuda() {
  try {
    const base::SharedLibrary nvml("libnvidia-ml.so.1");
    if (!call(nvml, "nvmlInit_v2"))
      return {.why_none = "the NVIDIA driver is not running, or does not match its library"};
    Machine machine = survey(nvml);
    apply_visibility(machine);
    Discovery discovery{.why_none = machine.card_uuids.empty() || !machine.units.empty()
                                        ? "the NVIDIA driver finds no device"
                                        : "the cards are in MIG mode, and have no instance that we may use"};
    for (Unit& unit : machine.units) discovery.devices.push_back(std::move(unit.device));
    return discovery;
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    return {.why_none =
                fmt::format("no NVIDIA driver ({} does not load)", reason.substr(0, reason.find(':')))};
  }
}

}  // namespace twinproof::devices
