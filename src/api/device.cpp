#include "twinproof/device.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/gpu/identity.h"
#include "kernels/gpu/module.h"
#include "devices/discovery.h"
#include "devices/gpu_backends.h"
#include "base/text.h"

namespace twinproof {
namespace {

std::string backend_of(const std::string& device) { return device.substr(0, device.find(':')); }

host::Discovery discovery_for(const std::string& device) {
  const std::string backend = backend_of(device);
  std::optional<host::Discovery> discovery = host::discover(backend);
  if (!discovery)
    throw Error(fmt::format("unknown backend '{}'; {}", backend,
                            host::suggest(backend, {host::kGpuBackends.begin(), host::kGpuBackends.end()})));
  return std::move(*discovery);
}

/// Throws with the reason if it is absent.
host::Device choose(const host::Discovery& discovery, const std::string& device) {
  try {
    return host::choose_device(discovery,
                               device.substr(std::min(backend_of(device).size() + 1, device.size())), "");
  } catch (const Error& error) {
    throw Error(fmt::format("{} is absent: {}", device, error.what()));
  }
}

}  // namespace

std::optional<std::string> why_absent(const std::string& device) {
  const host::Discovery discovery = discovery_for(device);
  try {
    choose(discovery, device);
    return std::nullopt;
  } catch (const Error& error) {
    if (std::ranges::count(host::split(host::environment("TWINPROOF_REQUIRE").value_or(""), ','),
                           backend_of(device)) > 0)
      throw Error(fmt::format("{}; TWINPROOF_REQUIRE forbids skipping it", error.what()));
    return error.what();
  }
}

DeviceRef find_device(const std::string& device) {
  const host::Device found = choose(discovery_for(device), device);
  return {backend_of(device), gpu::Module::find(backend_of(device)).index_of(gpu::identity_of(found))};
}

struct DeviceLock::State {
  host::FileLock lock;
};

DeviceLock::DeviceLock(std::unique_ptr<State> state) : state_(std::move(state)) {}
DeviceLock::DeviceLock(DeviceLock&& other) noexcept = default;
DeviceLock& DeviceLock::operator=(DeviceLock&& other) noexcept = default;
DeviceLock::~DeviceLock() = default;

DeviceLock DeviceLock::acquire(const std::string& device) { return acquire(device, {}); }

DeviceLock DeviceLock::acquire(const std::string& device, const Options& options) {
  const bool is_file = device.ends_with(".lock") && device.find('/') == std::string::npos;
  const std::filesystem::path file = (options.folder.empty() ? host::default_lock_folder() : options.folder) /
                                     (is_file ? device : choose(discovery_for(device), device).lock_name());
  const auto started = std::chrono::steady_clock::now();
  auto lock = host::FileLock::acquire(
      file, host::FileLock::Mode::kExclusive, host::program_path().filename(),
      [&] { return !options.patience || std::chrono::steady_clock::now() - started < *options.patience; });
  if (!lock)
    throw Error(fmt::format("gave up waiting for {}, which is held by {}", file.string(),
                            host::FileLock::holder(file).value_or("another process")));
  return DeviceLock(std::make_unique<State>(State{std::move(*lock)}));
}

}  // namespace twinproof
