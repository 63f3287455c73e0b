// These print a plan for --list, for --dry-run, and as the table that `check` keeps in a Markdown file.
#pragma once

#include <string>

#include "kit/ledger/plan/plan.h"

namespace twinproof::ledger {

std::string list_entries(const Plan& plan);

/// Lists every command as a shell would need it, leaving the placeholders that only a run can fill.
std::string list_commands(const Plan& plan);

/// The table holds no path of this machine.
std::string markdown_table(const Plan& plan);

}  // namespace twinproof::ledger
