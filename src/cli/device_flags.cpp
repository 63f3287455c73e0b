#include "cli/device_flags.h"

#include <fmt/format.h>

#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {

retest::FoundBackend DeviceFlags::find(const std::string& device) const {
  if (device.ends_with(".lock") && device.find('/') == std::string::npos) return {.lock = device};
  const retest::Plan plan = this->plan();
  const std::string name = device.substr(0, device.find(':'));
  if (!plan.backends.contains(name)) {
    retest::Words names;
    for (const auto& [known, backend] : plan.backends) names.push_back(known);
    throw Error(fmt::format("there is no backend '{}'; {}; or name a file that ends in .lock", name,
                            host::suggest(name, names)));
  }
  retest::FoundBackend found = retest::find_backend(
      plan.backends.at(name), device.substr(std::min(name.size() + 1, device.size())), plan.folder);
  if (!found.absent.empty()) throw Error(fmt::format("{} is absent: {}", device, found.absent));
  return found;
}

}  // namespace twinproof::cli
