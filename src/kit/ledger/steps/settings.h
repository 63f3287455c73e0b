#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "kit/ledger/timing/timing.h"

namespace twinproof::ledger {

/// How the entries of a plan are run and judged.
struct RunSettings {
  std::filesystem::path lock_folder;
  TimingPolicy timing;
  std::map<std::string, std::string> device_ids;  // by backend, where the user named one
  std::filesystem::path baseline;
  /// A second build to time beside each backend's own; "" stands for the other backends.
  std::map<std::string, std::filesystem::path> other_builds;
};

}  // namespace twinproof::ledger
