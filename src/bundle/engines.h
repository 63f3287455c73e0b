// The engines that a command is handed, and where they run.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graph/engine.h"
#include "host/devices.h"
#include "host/turns.h"
#include "twinproof/error.h"

namespace twinproof::bundle {

/// Opened once, when it is first needed, and so under its device's lock.
class LazyEngine {
 public:
  using Open = std::function<std::unique_ptr<graph::Engine>()>;

  LazyEngine(std::string name, Open open) : name_(std::move(name)), open_(std::move(open)) {}

  const std::string& name() const { return name_; }

  /// Throws why it does not open, every time.
  graph::Engine& get() {
    try {
      if (open_) engine_ = std::exchange(open_, {})();
    } catch (const Error& error) {
      failure_ = error.what();
    }
    if (!engine_) throw Error("the engine " + name_ + " cannot run: " + failure_);
    return *engine_;
  }

 private:
  std::string name_;
  Open open_;
  std::unique_ptr<graph::Engine> engine_;
  std::string failure_;
};

/// The one device of a run, and the lock that guards it.
struct DeviceAccess {
  host::LockSettings locks;
  /// A file's name; empty if nothing runs on a device.
  std::string lock;
  std::optional<host::Device> device;
  /// Whether the engine in question runs there, and not only a reference.
  bool has_engine = false;

  /// The lock of whatever runs that engine.
  std::string engine_lock() const { return has_engine ? lock : ""; }
};

/// Told what is happening.
struct Listener {
  std::function<void(const std::string& test)> starting;
  std::function<void(const std::string& message)> waiting;
};

}  // namespace twinproof::bundle
