#include "kit/ledger/plan/backends.h"

#include "kit/run/suite.h"

namespace twinproof::ledger {

std::map<Late, std::string> FoundBackend::late_values() const {
  return {{Late::kBuild, build}, {Late::kDevice, device_id()}};
}

report::BackendRecord FoundBackend::record() const {
  return {.build = build, .device = run::record_of(*this), .absent = absent};
}

devices::Rules rules_of(const BackendTable& backend, const std::filesystem::path& folder) {
  const auto probe = [backend, folder](const std::string& id) {
    const std::map<Late, std::string> values = {{Late::kBuild, backend.build}, {Late::kDevice, id}};
    base::Command command{ledger::bind(backend.probe, values), {}, folder};
    for (const auto& [name, value] : backend.environment)
      command.environment[name] = ledger::bind(value, values);
    return command;
  };
  return {backend.name, backend.match, backend.lock, probe};
}

std::vector<devices::Rules> rules_of(const Plan& plan) {
  std::vector<devices::Rules> rules;
  rules.reserve(plan.backends.size());
  for (const auto& [name, backend] : plan.backends) rules.push_back(rules_of(backend, plan.folder));
  return rules;
}

}  // namespace twinproof::ledger
