// The three kinds of step.
#pragma once

#include "kit/ledger/steps/step_commands.h"

namespace twinproof::ledger {

/// What goes wrong becomes the step's ERROR; it is not thrown.
report::StepResult run_step(EntryState& state, const Step& step);

/// The names of the files that the step keeps in its entry's folder.
Words outputs_of(const Step& step, const std::string& backend);

}  // namespace twinproof::ledger
