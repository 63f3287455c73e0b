// SYCL devices, from the lines of sycl-ls. It already leaves out what ONEAPI_DEVICE_SELECTOR and
// ZE_AFFINITY_MASK hide.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/pattern.h"
#include "base/text.h"
#include "devices/discovery.h"

namespace twinproof::devices {
namespace {

/// What oneAPI's setvars.sh changes; nothing if there is no such script.
base::Environment oneapi_environment() {
  const std::string script = base::environment("ONEAPI_ROOT").value_or("/opt/intel/oneapi") + "/setvars.sh";
  if (std::error_code ignored; !std::filesystem::exists(script, ignored)) return {};
  base::Environment changes;
  const base::Captured listed =
      base::capture({{"bash", "-c", R"(script=$1; set --; . "$script" >&2; env -0)", "bash", script}});
  for (const std::string& item : base::split(listed.out, '\0')) {
    const std::string name = item.substr(0, item.find('='));
    if (name.size() == item.size() || name == "_" || name == "PWD" || name == "SHLVL") continue;
    if (const std::string value = item.substr(name.size() + 1); base::environment(name.c_str()) != value)
      changes[name] = value;
  }
  return changes;
}

/// A card of another API, if `device` is the `rank`-th SYCL device of its name on that API.
std::optional<Device> same_card(const std::string& api, const Device& device, size_t rank) {
  const std::optional<Discovery> others = api == "cuda" || api == "hip" ? discover(api) : std::nullopt;
  for (const Device& other : others ? others->devices : std::vector<Device>{}) {
    if (other.visible && device.name.find(other.name) != std::string::npos && rank-- == 0) return other;
  }
  return std::nullopt;
}

/// Level Zero and OpenCL give one card the same name and different versions after it. Cards of one name share
/// a lock, since a mask renumbers them and sycl-ls gives no address to tell them apart.
std::string card_by_name(const std::string& name) {
  const auto versioned = base::Pattern(R"(^(.*?) +(OpenCL )?\d+\.\d+)").search(name);
  std::string card = "sycl-";
  bool is_in_gap = false;
  for (const char letter : versioned ? versioned->at(1) : name) {
    const bool is_gap = std::isalnum(static_cast<unsigned char>(letter)) == 0;
    if (!is_gap || !is_in_gap) card += is_gap ? '-' : letter;
    is_in_gap = is_gap;
  }
  return card;
}

}  // namespace

Discovery discover_sycl() {
  Discovery discovery{.why_none = "sycl-ls lists no device"};
  base::Command tool{{"sycl-ls"}};
  if (!tool.program()) discovery.environment = tool.environment = oneapi_environment();
  if (!tool.program()) return {.why_none = "no oneAPI (sycl-ls is not installed)"};
  const base::Captured listing = base::capture(tool);
  if (listing.ending.is_known_to_have_failed()) return {.why_none = "sycl-ls " + listing.ending.describe()};

  // "[level_zero:gpu][level_zero:0] PLATFORM, NAME [DRIVER]"; before 2024 "[ext_oneapi_level_zero:gpu:0] …";
  // and with no number at all under a selector.
  const base::Pattern form(
      R"(^\[(?:ext_oneapi_)?(\w+):(\w+)(?::(\d+))?\](?:\[\w+:(\d+)\])? [^,]*, (.*) \[(.*)\]\s*$)");
  const std::string selector = base::environment("ONEAPI_DEVICE_SELECTOR").value_or("");
  std::map<std::string, size_t> ranks;
  for (const std::string& line : base::split(listing.out, '\n')) {
    const std::vector<std::string> parts = form.search(line).value_or(std::vector<std::string>());
    if (parts.empty()) continue;
    const std::string& api = parts[1];
    const std::string number = parts[3] + parts[4];
    Device device{.id = number.empty() ? selector : fmt::format("{}:{}", api, number),
                  .name = parts[5],
                  .driver = parts[6]};
    device.is_gpu = parts[2] == "gpu";
    device.card = card_by_name(device.name);
    if (const auto card = same_card(api, device, ranks[api + device.card]++)) {
      device.card = card->card;
      device.uuid = card->uuid;
      device.use = card->use;
    }
    // Under a selector the numbers are not the machine's, so that selector stays as it is.
    device.pin = {{"ONEAPI_DEVICE_SELECTOR", selector.empty() ? device.id : selector}};
    discovery.devices.push_back(std::move(device));
  }
  std::ranges::stable_partition(discovery.devices,
                                [](const Device& device) { return !device.id.starts_with("opencl"); });
  if (!selector.empty() && !discovery.devices.empty()) {
    // A program takes a GPU if the selector leaves one. Whatever else it leaves is the user's own choice.
    std::ranges::stable_partition(discovery.devices, &Device::is_gpu);
    discovery.devices.resize(1);
    discovery.devices[0].is_gpu = true;
  }
  return discovery;
}

}  // namespace twinproof::devices
