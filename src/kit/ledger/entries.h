#pragma once

#include "kit/ledger/steps/run_context.h"

namespace twinproof::ledger {

/// Returns a result with the entry's names and no steps.
report::EntryResult bare_result(const Entry& entry, report::Verdict verdict, std::string reason = "");

/// Returns the result of an entry that cannot run: its device is absent, or something that it needs is
/// missing.
std::optional<report::EntryResult> obstacle_of(const RunContext& run, const Entry& entry);

/// Runs the entry and fills its folder. `obstacle` is the result of `obstacle_of`, found before anything ran.
report::EntryResult run_entry(RunContext& run, const Entry& entry,
                              const std::optional<report::EntryResult>& obstacle);

}  // namespace twinproof::ledger
