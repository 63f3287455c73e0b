// The results of `twinproof parity`, by kernel and backend.
#pragma once

#include "kit/report/results.h"

namespace twinproof::parity {

/// Gives each failure with its replay, the matrix, and a line for each backend.
std::string matrix_text(const report::RunResult& run);
std::string matrix_json(const report::RunResult& run);

}  // namespace twinproof::parity
