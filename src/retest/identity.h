// When two entries, or two plans, ask for the same thing.
#pragma once

#include "retest/provenance.h"
#include "retest/runner.h"

namespace twinproof::retest {

/// A hash of what decides the entry's result, but for its machine, its device and the files that it reads.
std::string stamp_of(const Plan& plan, const Entry& entry, const RunSettings& settings,
                     Provenance& provenance);

/// A hash of the selected entries, their commands and what judges them. It leaves out what may differ between
/// the machines of one run: where the ledger, the builds, the program and the results are, and {threads}.
std::string fingerprint_of(const Ledger& ledger, PlanSettings planning, const RunSettings& settings);

}  // namespace twinproof::retest
