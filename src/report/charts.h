// Small inline SVG charts for report.html, which supplies their colours.
#pragma once

#include <string>

#include "report/results.h"

namespace twinproof::report {

/// One bar for each frame or element.
std::string error_chart(const compare::KeyDifference& difference);

/// The error over two axes of a tensor; empty if it has only one.
std::string heat_map(const compare::KeyDifference& difference);

/// A line of dots for each series, on one axis from zero.
std::string timing_chart(const Timing& timing);

}  // namespace twinproof::report
