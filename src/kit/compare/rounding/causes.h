// The diagnosis of a result that rounding does not explain, as far as the result alone shows it. kit/prove/
// adds the causes that take further calls of the twin.
#pragma once

#include "kit/compare/core/comparison.h"
#include "kit/compare/core/tensor.h"
#include "kit/compare/rounding/scores.h"

namespace twinproof::compare {

/// The elements that err by more than their `limits` are the rejected ones. `stored` is the type that the
/// twin rounded its results to.
KeyDifference explain_errors(const Tensor& truth, const Tensor& twin, ElementType stored,
                             const std::vector<double>& limits, const Objection& objection);

/// Returns the narrowest 16-bit type that holds each of the tensor's values, if enough of them differ from
/// the truth for that to mean that they were rounded to it.
std::optional<ElementType> narrower_type_of(const Tensor& truth, const Tensor& result);

}  // namespace twinproof::compare
