// A ledger as a suite for kit/run/driver.h. `Ledger` checks the file, `make_plan` expands it into entries and
// their commands, and `run_entry` runs the steps of one entry.
#pragma once

#include <algorithm>
#include <memory>

#include "base/machine.h"
#include "kit/ledger/steps/run_context.h"

namespace twinproof::ledger {

/// Returns what {threads} stands for unless the user says otherwise.
inline int default_threads() { return std::min(base::core_count(), 16); }

class LedgerSuite final : public run::Suite {
 public:
  /// Throws for a fault in the ledger, for an empty selection, and for a baseline that holds no results.
  LedgerSuite(Ledger ledger, PlanSettings planning, RunSettings settings);

  const Plan& plan() const { return plan_; }

  const run::Outline& outline() const override { return outline_; }
  std::string fingerprint() const override;
  std::string recipe_of(size_t place, run::Provenance& provenance) override;
  std::vector<base::Command> commands_of(size_t place) const override;
  Words selection_of(const report::EntryResult& entry) const override;
  bool has_files(const report::EntryResult& result, const std::filesystem::path& out) const override;

  std::map<std::string, report::BackendRecord> open(const run::Context& context,
                                                    const std::vector<size_t>& places) override;
  std::optional<std::string> queue_of(size_t place) const override;
  report::EntryResult run(size_t place) override;
  void conclude(report::RunResult& result) const override;

 private:
  Ledger ledger_;
  PlanSettings planning_;
  RunSettings settings_;
  Plan plan_;
  run::Outline outline_;
  std::unique_ptr<RunContext> context_;
  std::optional<report::RunResult> baseline_;
  std::map<size_t, report::EntryResult> obstacles_;  // by place
};

}  // namespace twinproof::ledger
