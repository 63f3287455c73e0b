// A sweep is a test that times functions on several shapes, in a loop or through its parameters.
#pragma once

#include <string>

#include "kit/report/results.h"

namespace twinproof::report {

/// Returns a table and a chart for each sweep, as HTML.
std::string sweeps_part(const std::vector<EntryResult>& entries);

}  // namespace twinproof::report
