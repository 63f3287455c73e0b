// What the commands on a bundle tree share: which tests, and on which device.
#pragma once

#include "cli/common/device_flags.h"
#include "kit/bundle/data/engines.h"
#include "kit/bundle/tree/tree.h"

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

struct EngineDeviceFlags {
  DeviceFlags devices;
  std::string device;

  void declare(Parser& parser);
  /// `engine` is one of ours, or empty for a command, which may be using the first GPU.
  devices::Choice choose(const std::string& engine, bool wants_gpu_reference) const;
  bundle::DeviceAccess access(const devices::Choice& choice, const std::string& engine) const {
    return {devices.locks(), choice.lock, choice.device, devices::uses_a_device(engine)};
  }
};

}  // namespace twinproof::cli
