// `verify` and `generate` are handed these engines, and told where they run.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "devices/discovery.h"
#include "devices/turns.h"
#include "graph/engine.h"
#include "twinproof/error.h"

namespace twinproof::bundle {

/// The engine is opened once, when it is first needed, and so under its device's lock.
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

/// A run uses one device.
struct DeviceAccess {
  devices::LockSettings locks;
  /// This names the lock's file. It is empty if nothing runs on a device.
  std::string lock;
  std::optional<devices::Device> device;
  /// This says whether the chosen engine runs there, and not only a reference.
  bool has_engine = false;

  /// Returns the lock that the chosen engine needs.
  std::string engine_lock() const { return has_engine ? lock : ""; }
};

/// A listener is told which test starts, and what it waits for.
struct Listener {
  std::function<void(const std::string& test)> starting;
  std::function<void(const std::string& message)> waiting;
};

}  // namespace twinproof::bundle
