// These functions draw small inline SVG charts for report.html, which supplies their colours.
#pragma once

#include <string>

#include "kit/report/results.h"

namespace twinproof::report {

/// Draws one bar for each frame or element.
std::string error_chart(const compare::KeyDifference& difference);

/// Draws the error over two axes of a tensor, or nothing if it has only one.
std::string heat_map(const compare::KeyDifference& difference);

/// Draws a line of dots for each series, on one axis from zero.
std::string timing_chart(const Timing& timing);

}  // namespace twinproof::report
