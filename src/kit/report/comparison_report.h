#pragma once

#include <string>

#include "kit/compare/core/comparison.h"

namespace twinproof::report {

/// Returns the findings, the warnings, and the verdict on the last line.
std::string terminal(const compare::Comparison& comparison, bool colour);

constexpr int kComparisonVersion = 1;
std::string json(const compare::Comparison& comparison);

/// `subject` says what was compared.
std::string html(const compare::Comparison& comparison, const std::string& subject);

}  // namespace twinproof::report
