// A plan as text: for --list, for --dry-run, and as the table that `check` keeps in a Markdown file.
#pragma once

#include <string>

#include "retest/plan.h"

namespace twinproof::retest {

std::string list_entries(const Plan& plan);

/// Every command, as a shell would need it, with the placeholders that only a run can fill.
std::string list_commands(const Plan& plan);

/// With no path of this machine in it.
std::string markdown_table(const Plan& plan);

}  // namespace twinproof::retest
