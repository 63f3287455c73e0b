#include "api/device.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kernels/gpu/identity.h"
#include "kernels/gpu/module.h"

namespace twinproof {
namespace {

/// The names of the locks that this thread has taken. Each expires when its lock is released.
thread_local std::vector<std::weak_ptr<const std::string>> held_by_this_thread;

std::string backend_of(const std::string& device) { return device.substr(0, device.find(':')); }

devices::Discovery discovery_for(const std::string& device) {
  const std::string backend = backend_of(device);
  std::optional<devices::Discovery> discovery = devices::discover(backend);
  if (!discovery)
    throw Error(
        fmt::format("unknown backend '{}'; {}", backend,
                    base::suggest(backend, {devices::kGpuBackends.begin(), devices::kGpuBackends.end()})));
  return std::move(*discovery);
}

/// Throws with the reason if it is absent.
devices::Device choose(const devices::Discovery& discovery, const std::string& device) {
  try {
    return devices::choose_device(discovery,
                                  device.substr(std::min(backend_of(device).size() + 1, device.size())), "");
  } catch (const Error& error) {
    throw Error(fmt::format("{} is absent: {}", device, error.what()));
  }
}

}  // namespace

std::optional<std::string> why_absent(const std::string& device) {
  const devices::Discovery discovery = discovery_for(device);
  try {
    choose(discovery, device);
    return std::nullopt;
  } catch (const Error& error) {
    if (std::ranges::count(base::split(base::environment("TWINPROOF_REQUIRE").value_or(""), ','),
                           backend_of(device)) > 0)
      throw Error(fmt::format("{}; TWINPROOF_REQUIRE forbids skipping it", error.what()));
    return error.what();
  }
}

DeviceRef find_device(const std::string& device) {
  const devices::Device found = choose(discovery_for(device), device);
  return {backend_of(device), gpu::Module::find(backend_of(device)).index_of(gpu::identity_of(found))};
}

devices::Device card_of(const DeviceRef& device) {
  const devices::Discovery discovery = discovery_for(device.backend);
  if (device.index == 0 && std::ranges::count_if(discovery.devices, &devices::Device::visible) <= 1)
    return choose(discovery, device.backend);
  const gpu::Module module = gpu::Module::find(device.backend);
  for (const devices::Device& card : discovery.devices) {
    if (module.find_index(gpu::identity_of(card)) == device.index) return card;
  }
  throw Error(fmt::format("{} is not among the cards that `twinproof devices` lists{}", device.describe(),
                          discovery.why_none.empty() ? "" : ": " + discovery.why_none));
}

std::string lock_name_of(const DeviceRef& device) { return card_of(device).lock_name(); }

std::optional<DeviceLock> lock_unless_held(const DeviceRef& device) {
  const std::string name = device.is_host()                          ? "cpu.lock"
                           : devices::is_gpu_backend(device.backend) ? lock_name_of(device)
                                                                     : device.backend + ".lock";
  const auto is_it = [&](const auto& held) {
    const auto known = held.lock();
    return known && *known == name;
  };
  if (std::ranges::any_of(held_by_this_thread, is_it)) return std::nullopt;
  return DeviceLock::acquire(name);
}

struct DeviceLock::State {
  base::FileLock lock;
  std::shared_ptr<const std::string> name;
};

DeviceLock::DeviceLock(std::unique_ptr<State> state) : state_(std::move(state)) {}
DeviceLock::DeviceLock(DeviceLock&& other) noexcept = default;
DeviceLock& DeviceLock::operator=(DeviceLock&& other) noexcept = default;
DeviceLock::~DeviceLock() = default;

DeviceLock DeviceLock::acquire(const std::string& device) { return acquire(device, {}); }

DeviceLock DeviceLock::acquire(const std::string& device, const Options& options) {
  const bool is_file = device.ends_with(".lock") && device.find('/') == std::string::npos;
  const std::filesystem::path file = (options.folder.empty() ? base::default_lock_folder() : options.folder) /
                                     (is_file ? device : choose(discovery_for(device), device).lock_name());
  const auto started = std::chrono::steady_clock::now();
  auto lock =
      base::FileLock::acquire(file, base::FileLock::Mode::kExclusive, base::program_path().filename(), [&] {
        return (!options.patience || std::chrono::steady_clock::now() - started < *options.patience) &&
               (!options.keep_waiting || options.keep_waiting());
      });
  if (!lock)
    throw Error(fmt::format("gave up waiting for {}, which is held by {}", file.string(),
                            base::FileLock::holder(file).value_or("another process")));
  const auto name = std::make_shared<const std::string>(file.filename());
  std::erase_if(held_by_this_thread, [](const auto& held) { return held.expired(); });
  held_by_this_thread.emplace_back(name);
  return DeviceLock(std::make_unique<State>(State{std::move(*lock), name}));
}

}  // namespace twinproof
