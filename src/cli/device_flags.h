// What the commands that take a device share: the lock folder, and the ledger whose backends they honour.
#pragma once

#include "cli/parser.h"
#include "host/gpu_backends.h"
#include "retest/backends.h"

namespace twinproof::cli {

struct DeviceFlags {
  std::string ledger;
  std::string lock_folder;
  bool ignores_local_ledger = false;
  /// The folder of the Slurm job that this process is, if it is one.
  std::string job;

  void declare(Parser& parser) {
    parser.text("--ledger", "FILE", ledger,
                "Whose [backend] tables choose devices and locks (./twinproof.toml, if there)");
    parser.text("--lock-dir", "DIR", lock_folder, "Where the lock files are (/run/lock/twinproof)");
  }

  std::filesystem::path folder() const {
    return path_from_caller(lock_folder.empty() ? host::default_lock_folder().string() : lock_folder);
  }

  /// With cuda, hip and sycl among its backends, whether or not there is a ledger.
  retest::Plan plan() const {
    retest::Plan plan;
    if (!ledger.empty() || (!ignores_local_ledger && std::filesystem::exists("twinproof.toml"))) {
      plan =
          retest::make_plan(retest::Ledger::load(ledger.empty() ? "twinproof.toml" : ledger), {.job = job});
    }
    for (const char* name : host::kGpuBackends) plan.backends.try_emplace(name, retest::Backend{name});
    return plan;
  }

  std::vector<devices::Rules> rules() const { return retest::rules_of(plan()); }
};

}  // namespace twinproof::cli
