// When two entries, or two plans, ask for the same thing.
#pragma once

#include "kit/ledger/plan/plan.h"
#include "kit/ledger/steps/settings.h"

namespace twinproof::ledger {

/// Hashes what decides the entry's result, apart from its machine, its device and the files that it reads.
std::string recipe_of(const Plan& plan, const Entry& entry, const RunSettings& settings);

/// A hash of the selected entries, their commands and what judges them. It leaves out what may differ between
/// the machines of one run: where the ledger, the builds, the program and the results are, {threads}, and
/// secrets.
std::string fingerprint_of(const Ledger& ledger, PlanSettings planning, const RunSettings& settings);

}  // namespace twinproof::ledger
