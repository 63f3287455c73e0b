// The program's commands. Each takes its own arguments, the first being its name, and returns the exit code.
#pragma once

#include <span>

#include "kernels/video/core/metric.h"

namespace twinproof::cli {

using Arguments = std::span<char*>;

enum ExitCode : uint8_t { kFine = 0, kCheckFailed = 1, kCouldNotRun = 2, kSkipped = 77 };

/// The whole program. A test passes a table with a broken twin, to see that it gets caught.
int main(Arguments arguments, video::MetricTable metrics);

int run(Arguments arguments);
int prove_command(Arguments arguments);
int merge(Arguments arguments);
int init(Arguments arguments);
int check(Arguments arguments);
int compare_command(Arguments arguments);
int devices(Arguments arguments);
int lock(Arguments arguments);
int parity_command(Arguments arguments, video::MetricTable metrics);
int score(Arguments arguments, video::MetricTable metrics);
int models(Arguments arguments);
int fixture(Arguments arguments);
int bundle_command(Arguments arguments);

}  // namespace twinproof::cli
