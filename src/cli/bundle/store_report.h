// The commands on golden data print their progress and their reports through this.
#pragma once

#include <cstdio>
#include <functional>

#include "kit/dvc/commands/commands.h"

namespace twinproof::cli {

/// Returns a line such as "[#####...............] 12/48, 3.0 MiB, 1.5 MiB/s".
std::string transfer_line(const dvc::Progress& progress, double seconds);

/// Runs `command` with a progress bar on a terminal, prints its report, and returns the exit code. Errors go
/// to standard error and all else to `results`.
int run_and_report(dvc::CommandOptions options,
                   const std::function<dvc::Report(const dvc::CommandOptions&)>& command,
                   std::FILE* results = stdout);

}  // namespace twinproof::cli
