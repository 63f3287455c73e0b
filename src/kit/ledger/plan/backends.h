// A plan's backends, as this machine has them.
#pragma once

#include <map>
#include <string>

#include "devices/choice.h"
#include "kit/ledger/plan/plan.h"
#include "kit/report/results.h"

namespace twinproof::ledger {

/// A backend's device, with what a ledger's commands and reports need beside it.
struct FoundBackend : devices::Choice {
  std::filesystem::path build;

  std::map<Late, std::string> late_values() const;
  report::BackendRecord record() const;
};

/// What the backend's table says about devices. Its probe runs in `folder`.
devices::Rules rules_of(const BackendTable& backend, const std::filesystem::path& folder);

/// The same for each of a plan's backends.
std::vector<devices::Rules> rules_of(const Plan& plan);

/// `device_id` is empty unless the user named a device.
inline FoundBackend find_backend(const BackendTable& backend, const std::string& device_id,
                                 const std::filesystem::path& folder) {
  return {devices::choose(rules_of(backend, folder), device_id), backend.build};
}

}  // namespace twinproof::ledger
