// What the commands that take a device share: the lock folder, and the ledger whose backends they honour.
#pragma once

#include "cli/common/parser.h"
#include "devices/gpu_backends.h"
#include "devices/turns.h"
#include "kit/ledger/plan/backends.h"

namespace twinproof::cli {

struct DeviceFlags {
  std::string ledger;
  std::string lock_folder;
  std::optional<double> patience;
  bool ignores_local_ledger = false;
  /// The folder of the Slurm job that this process is, if it is one.
  std::string job;

  void declare(Parser& parser) {
    parser.text("--ledger", "FILE", ledger,
                "Whose [backend] tables choose devices and locks (./twinproof.toml, if there)");
    parser.text("--lock-dir", "DIR", lock_folder, "Where the lock files are (/run/lock/twinproof)");
  }

  void declare_patience(Parser& parser) {
    parser.number("--lock-wait", "SECONDS", patience,
                  "Give up on a lock that others hold for longer (never)");
  }

  devices::LockSettings locks() const {
    return {folder(), patience ? std::optional(base::Seconds(*patience)) : std::nullopt};
  }

  std::filesystem::path folder() const {
    return path_from_caller(lock_folder.empty() ? base::default_lock_folder().string() : lock_folder);
  }

  /// With cuda, hip and sycl among its backends, whether or not there is a ledger.
  ledger::Plan plan() const {
    ledger::Plan plan;
    if (!ledger.empty() || (!ignores_local_ledger && std::filesystem::exists("twinproof.toml"))) {
      plan =
          ledger::make_plan(ledger::Ledger::load(ledger.empty() ? "twinproof.toml" : ledger), {.job = job});
    }
    for (const char* name : devices::kGpuBackends)
      plan.backends.try_emplace(name, ledger::BackendTable{name});
    return plan;
  }

  std::vector<devices::Rules> rules() const { return ledger::rules_of(plan()); }
};

}  // namespace twinproof::cli
