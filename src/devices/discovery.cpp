#include "devices/discovery.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::devices {

std::string DeviceUse::describe() const {
  std::vector<std::string> parts;
  if (memory_mib) parts.push_back(fmt::format("{} MiB in use", *memory_mib));
  if (busy_percent) parts.push_back(fmt::format("{}% busy", *busy_percent));
  if (!throttling.empty()) parts.push_back("throttled: " + throttling);
  parts.insert(parts.end(), processes.begin(), processes.end());
  return fmt::to_string(fmt::join(parts, ", "));
}

std::optional<Discovery> discover(const std::string& backend) {
  if (backend == "cuda") return discover_cuda();
  if (backend == "hip") return discover_hip();
  if (backend == "sycl") return discover_sycl();
  return std::nullopt;
}

Device choose_device(const Discovery& discovery, const std::string& id, const std::string& match) {
  if (discovery.devices.empty()) throw Error(discovery.why_none);
  std::vector<std::string> seen;
  const Device* first = nullptr;
  for (const Device& device : discovery.devices) {
    const bool wanted = !id.empty()      ? (device.id + ":").starts_with(id + ":")
                        : !match.empty() ? (device.name + " " + device.uuid).find(match) != std::string::npos
                                         : device.is_gpu;
    if (wanted && device.visible && (first == nullptr || device.rank < first->rank)) first = &device;
    seen.push_back(
        fmt::format("{}: {}{}", device.id, device.name, device.visible ? "" : ", hidden by the environment"));
  }
  if (first != nullptr) return *first;
  const std::string wanted = !id.empty()      ? "device " + id
                             : !match.empty() ? "device matching '" + match + "'"
                                              : "GPU";
  throw Error(fmt::format("no usable {} ({})", wanted, fmt::join(seen, "; ")));
}

std::string pci_card(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  return fmt::format("pci-{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

std::vector<size_t> listed_devices(const std::string& list, const std::vector<std::string>& uuids,
                                   size_t numbered) {
  std::vector<size_t> indices;
  for (const std::string& piece : base::split(list, ',')) {
    const std::string_view item = base::trim(piece);
    const auto by_uuid = std::ranges::find_if(
        uuids, [&](const std::string& uuid) { return item.size() > 4 && uuid.starts_with(item); });
    const std::optional<size_t> number = base::parse_number<size_t>(item);
    const size_t index = number.value_or(by_uuid - uuids.begin());
    if (index >= uuids.size() || number >= numbered) break;
    if (std::ranges::count(indices, index) == 0) indices.push_back(index);
  }
  return indices;
}

}  // namespace twinproof::devices
