// What the commands on a bundle tree share: which tests, and on which device.
#pragma once

#include "bundle/engines.h"
#include "bundle/tree.h"
#include "cli/device_flags.h"

namespace twinproof::cli {

int bundle_list(Arguments arguments);
int bundle_lint(Arguments arguments);
int bundle_verify(Arguments arguments);
int bundle_generate(Arguments arguments);

struct TreeFlags {
  std::vector<std::string> paths;
  std::string tier;
  std::string filter;

  void declare(Parser& parser);
  bundle::Selection selection() const;
};

/// Where a command's engines run.
struct Placement {
  bundle::DeviceAccess site;
  /// Empty without a device, or if only its lock is named.
  std::string backend;
  /// Makes that device the only one that a program sees.
  host::Environment pin;

  /// Makes this process such a program. Drivers read their variables once, and finding the device may already
  /// have started one, so this starts `command`, our own, anew if need be.
  void enter(const std::vector<std::string>& command) const;
};

struct SiteFlags {
  DeviceFlags devices;
  std::string device;
  std::optional<double> patience;

  void declare(Parser& parser);
  host::LockSettings locks() const {
    return {devices.folder(), patience ? std::optional(host::Seconds(*patience)) : std::nullopt};
  }
  /// `engine` is one of ours, or empty for a command, which may be using the first GPU.
  Placement place(const std::string& engine, bool wants_gpu_reference) const;
};

bundle::LazyEngine engine_named(const std::string& name);

/// The whole command line of a bundle command, given its own arguments.
std::vector<std::string> bundle_command_line(Arguments arguments);

}  // namespace twinproof::cli
