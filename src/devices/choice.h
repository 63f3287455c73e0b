// Which device a command uses, and which lock it takes. devices/discovery.h finds the machine's devices; the
// callers here say what their ledger and their flags ask for, and get back a Choice.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "devices/discovery.h"

namespace twinproof::devices {

/// How to choose among one backend's devices.
struct Rules {
  std::string backend;
  /// Part of the name or the UUID of the device to prefer.
  std::string match;
  /// A lock file's name, "none", or empty for the device's own.
  std::string lock;
  /// Given the chosen device's id, the probe that must succeed on it. The probe may have no arguments; its
  /// environment is that of all the backend's commands.
  std::function<base::Command(const std::string& id)> probe;
};

struct Choice {
  /// Empty if there is no device, or if only a lock was named.
  std::string backend;
  /// Why the backend cannot be used; empty if it can.
  std::string absent;
  std::optional<Device> device;
  /// A lock file's name, or empty for none.
  std::string lock;
  /// The variables of all the backend's commands.
  base::Environment environment;

  /// A backend whose devices we do not discover has one, "0".
  std::string device_id() const { return device ? device->id : "0"; }
  /// Those variables, and the ones that show a command this device alone.
  base::Environment pinned_environment() const;
};

/// Finds the backend's device and runs its probe. `id` is empty unless the user named a device.
Choice choose(const Rules& rules, const std::string& id = "");

/// `name` is BACKEND, BACKEND:ID or a lock file's name. Throws if it is unknown or absent.
Choice choose_named(std::span<const Rules> backends, const std::string& name);

/// Whether the DNN engine of this name may run on a device. An empty name stands for a user's command.
inline bool uses_a_device(const std::string& engine) { return engine != "cpu" && engine != "reference"; }

/// The device of such an engine and of its GPU reference, if one is wanted. `name` is as for choose_named,
/// "none", or empty for the engine's own backend, or else for the first GPU if there is one.
Choice choose_for_engine(std::span<const Rules> backends, const std::string& name, const std::string& engine,
                         bool wants_gpu_reference);

}  // namespace twinproof::devices
