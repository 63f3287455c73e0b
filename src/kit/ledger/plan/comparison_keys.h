// This reads the keys of a parity step that say how its outputs are read and judged.
#pragma once

#include "kit/ledger/parse/layers.h"
#include "kit/ledger/plan/plan.h"

namespace twinproof::ledger {

/// Sets the readings and the rules of a step whose commands are set. Throws LedgerError.
void read_comparison(const Layers& layers, const Scope& scope, ParityStep& parity);

}  // namespace twinproof::ledger
