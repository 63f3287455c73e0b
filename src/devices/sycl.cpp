// SYCL devices, from the lines of sycl-ls. It already leaves out what ONEAPI_DEVICE_SELECTOR and
// ZE_AFFINITY_MASK hide.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/hash.h"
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
  std::vector<Device> cards = others ? others->devices : std::vector<Device>{};
  std::ranges::stable_sort(cards, {}, &Device::rank);
  for (const Device& other : cards) {
    if (other.visible && device.name.find(other.name) != std::string::npos && rank-- == 0) return other;
  }
  return std::nullopt;
}

/// Level Zero and OpenCL give one card the same name and different versions after it.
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

/// Returns what tells each device's card from others of its model, in the order of the listing. That is empty
/// where sycl-ls gives no UUID. Its older versions print the bytes in decimal and run together, so the others
/// are brought to that form. The last byte counts a card's tiles, and is left out.
std::vector<std::string> serials_in(const std::string& listing) {
  const base::Pattern field(R"(^ {8}(Type|UUID) +: *(\S+))");
  std::vector<std::string> serials;
  for (const std::string& line : base::split(listing, '\n')) {
    const auto parts = field.search(line);
    if (parts && parts->at(1) == "Type") serials.emplace_back();
    if (!parts || parts->at(1) != "UUID" || serials.empty()) continue;
    std::string digits = parts->at(2);
    if (std::erase(digits, '-') > 0) {
      const std::string hexadecimal = std::exchange(digits, "");
      for (size_t i = 0; i < hexadecimal.size(); i += 2)
        digits += std::to_string(std::strtoul(hexadecimal.substr(i, 2).c_str(), nullptr, 16));
    }
    serials.back() = base::hash_text(digits.substr(0, digits.size() - 1)).substr(0, 8);
  }
  return serials;
}

/// A mask renumbers cards, so only a serial can tell them apart. If a card lacks one on some API, all of its
/// model share a lock.
void tell_cards_apart(std::vector<Device>& devices, const std::vector<std::string>& serials) {
  if (serials.size() != devices.size()) return;
  std::set<std::string> unknown;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (serials[i].empty()) unknown.insert(devices[i].card);
  }
  for (size_t i = 0; i < devices.size(); ++i) {
    std::string& card = devices[i].card;
    if (devices[i].is_gpu && card.starts_with("sycl-") && !unknown.contains(card)) card += "-" + serials[i];
  }
}

}  // namespace

Discovery discover_sycl() {
  Discovery discovery{.why_none = "sycl-ls lists no device"};
  base::Command tool{{"sycl-ls", "--verbose"}};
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
  tell_cards_apart(discovery.devices, serials_in(listing.out));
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
