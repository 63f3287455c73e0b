#include "retest/backends.h"

#include <fmt/format.h>

#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace {

std::string probe_failure(const Backend& backend, const FoundBackend& found,
                          const std::filesystem::path& folder) {
  const host::Captured probe =
      host::capture({retest::bind(backend.probe, found.late_values()), found.pinned_environment(), folder});
  if (probe.ending.succeeded()) return "";
  const std::string said =
      host::split(host::trim(probe.error.empty() ? probe.out : probe.error), '\n').back().substr(0, 300);
  return fmt::format("its probe {}{}", probe.ending.describe(), said.empty() ? "" : ": " + said);
}

}  // namespace

std::map<Late, std::string> FoundBackend::late_values() const {
  return {{Late::kBuild, build}, {Late::kDevice, device ? device->id : "0"}};
}

host::Environment FoundBackend::pinned_environment() const {
  host::Environment pinned = device ? device->pin : host::Environment{};
  pinned.insert(environment.begin(), environment.end());
  return pinned;
}

report::BackendRecord FoundBackend::record() const {
  report::BackendRecord record{.build = build, .absent = absent};
  if (device)
    record.device = {device->id, device->name, device->uuid, device->driver, lock.empty() ? "none" : lock};
  return record;
}

FoundBackend find_backend(const Backend& backend, const std::string& device_id,
                          const std::filesystem::path& folder) {
  FoundBackend found{.build = backend.build, .lock = backend.name == "cpu" ? "" : backend.name + ".lock"};
  if (const std::optional<host::Discovery> discovery = host::discover(backend.name)) {
    try {
      found.lock =
          found.device.emplace(host::choose_device(*discovery, device_id, backend.match)).lock_name();
      found.environment = discovery->environment;
    } catch (const Error& error) {
      found.absent = error.what();
    }
  }
  if (!backend.lock.empty()) found.lock = backend.lock == "none" ? "" : backend.lock;
  for (const auto& [name, value] : backend.environment)
    found.environment[name] = retest::bind(value, found.late_values());
  if (found.absent.empty() && !backend.probe.empty()) found.absent = probe_failure(backend, found, folder);
  return found;
}

}  // namespace twinproof::retest
