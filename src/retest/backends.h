// A plan's backends, as this machine has them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/devices.h"
#include "report/results.h"
#include "retest/plan.h"

namespace twinproof::retest {

struct FoundBackend {
  std::filesystem::path build;
  std::string absent;  // the reason, if it is
  std::optional<host::Device> device;
  std::string lock;  // a file's name, or empty for none
  /// For all its commands. Those that run on the device get the device's pin as well.
  host::Environment environment;

  std::map<Late, std::string> late_values() const;
  host::Environment pinned_environment() const;
  report::BackendRecord record() const;
};

/// Finds the backend's device (`device_id`, if the user named one) and runs its probe in `folder`.
FoundBackend find_backend(const Backend& backend, const std::string& device_id,
                          const std::filesystem::path& folder);

}  // namespace twinproof::retest
