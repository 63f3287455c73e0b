// AMD cards: ROCm's own tool says that they can be used, and the kernel's topology says where they are.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "devices/discovery.h"

namespace twinproof::devices {
namespace fs = std::filesystem;
namespace {

using Properties = std::map<std::string, uint64_t>;

/// The GPU nodes that this process may read, in ROCm's order.
std::vector<Properties> gpu_nodes(const fs::path& sysfs) {
  std::vector<Properties> nodes;
  for (int number = 0;; ++number) {
    const fs::path node = sysfs / "class/kfd/kfd/topology/nodes" / std::to_string(number);
    if (std::error_code ignored; !fs::exists(node, ignored)) return nodes;
    std::ifstream in(node / "properties");
    Properties properties;
    for (std::string name; in >> name;) in >> properties[name];
    if (properties["simd_count"] > 0) nodes.push_back(std::move(properties));
  }
}

std::optional<int64_t> number_in(const fs::path& file) {
  int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

void locate(Device& device, Properties node, const fs::path& sysfs) {
  const auto location = static_cast<unsigned>(node["location_id"]);
  device.card =
      pci_card(static_cast<unsigned>(node["domain"]), location >> 8, location >> 3 & 31, location & 7);
  if (node["unique_id"] != 0) device.uuid = fmt::format("GPU-{:016x}", node["unique_id"]);
  const fs::path folder = sysfs / "bus/pci/devices" / device.card.substr(4);
  if (const auto bytes = number_in(folder / "mem_info_vram_total")) device.capacity_mib = *bytes >> 20;
  device.use = [folder] {
    DeviceUse use;
    if (const auto bytes = number_in(folder / "mem_info_vram_used")) use.memory_mib = *bytes >> 20;
    if (const auto busy = number_in(folder / "gpu_busy_percent")) use.busy_percent = *busy;
    return use;
  };
}

/// ROCR_VISIBLE_DEVICES picks among the cards, and HIP's own variable among those, or else CUDA's.
void pin_visible(std::vector<Device>& devices) {
  const auto narrow = [](const std::vector<Device*>& all, const std::optional<std::string>& list) {
    if (!list) return all;
    std::vector<std::string> uuids(all.size());
    std::ranges::transform(all, uuids.begin(), &Device::uuid);
    std::vector<Device*> listed;
    for (const size_t index : listed_devices(*list, uuids)) listed.push_back(all[index]);
    return listed;
  };
  std::vector<Device*> offered;
  for (Device& device : devices) {
    device.visible = false;
    offered.push_back(&device);
  }
  offered = narrow(offered, base::environment("ROCR_VISIBLE_DEVICES"));
  for (size_t i = 0; i < offered.size(); ++i) offered[i]->pin = {{"HIP_VISIBLE_DEVICES", std::to_string(i)}};
  const bool has_own = !base::environment("HIP_VISIBLE_DEVICES").value_or("").empty();
  offered = narrow(offered, base::environment(has_own ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES"));
  for (size_t i = 0; i < offered.size(); ++i) {
    offered[i]->visible = true;
    offered[i]->rank = i;
  }
}

}  // namespace

Discovery discover_hip(const fs::path& sysfs) {
  if (base::environment("HIP_PLATFORM") == "nvidia") return discover_cuda();
  const std::string path = base::environment("PATH").value_or("") + ":" +
                           base::environment("ROCM_PATH").value_or("/opt/rocm") + "/bin";
  const base::Command tool{{"rocm_agent_enumerator"}, {{"PATH", path}}};
  if (!tool.program()) return {.why_none = "no ROCm (rocm_agent_enumerator is not installed)"};
  // Through env, so that the tool lists every card and not only those that a scheduler shows us.
  const base::Captured agents =
      base::capture({{"env", "-u", "ROCR_VISIBLE_DEVICES", tool.arguments[0]}, tool.environment});
  if (agents.ending.is_known_to_have_failed()) {
    std::error_code ignored;
    return {.why_none = fs::exists(sysfs / "class/kfd", ignored)
                            ? "rocm_agent_enumerator " + agents.ending.describe()
                            : "AMD's GPU driver (amdgpu) is not loaded"};
  }

  Discovery discovery{.why_none = "ROCm finds no device"};
  for (const std::string& line : base::split(agents.out, '\n')) {
    const std::string name(base::trim(line));
    if (!name.starts_with("gfx") || name == "gfx000") continue;  // that one is the processor
    const std::string id = std::to_string(discovery.devices.size());
    discovery.devices.push_back({.id = id, .name = name, .card = "hip-" + id});
  }
  const std::vector<Properties> nodes = gpu_nodes(sysfs);
  for (size_t i = 0; nodes.size() == discovery.devices.size() && i < nodes.size(); ++i) {
    locate(discovery.devices[i], nodes[i], sysfs);
    std::ifstream(sysfs / "module/amdgpu/version") >> discovery.devices[i].driver;
  }
  pin_visible(discovery.devices);
  return discovery;
}

}  // namespace twinproof::devices
