// What the entries of one run of a ledger share.
#pragma once

#include "kit/ledger/plan/backends.h"
#include "kit/ledger/steps/settings.h"
#include "kit/ledger/steps/shared_work.h"
#include "kit/run/suite.h"

namespace twinproof::ledger {

struct RunContext : run::Context {
  RunContext(const run::Context& lent, const Plan& its_plan, const RunSettings& its_settings)
      : run::Context(lent), plan(its_plan), settings(its_settings) {}

  const Plan& plan;
  const RunSettings& settings;
  std::map<std::string, FoundBackend> backends;
  /// The baseline's entries by their folders. It is empty without a baseline, or if that has only outputs.
  std::map<std::string, report::EntryResult> baseline;
  /// Counts the commands that may have changed any file: `run` steps, clean-ups, and the commands of fixtures
  /// whose files we cannot see. It goes up both before and after each.
  std::atomic<uint64_t> disturbances = 0;
  Fixtures fixtures{provenance, disturbances};
  References references;
};

}  // namespace twinproof::ledger
