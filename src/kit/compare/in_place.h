// Accepting two tensors without moving them from their device.
#pragma once

#include "kit/compare/core/comparison.h"
#include "passes/place.h"
#include "twinproof/tolerance.h"

namespace twinproof::compare {

/// Returns the comparison of two tensors at `place` if they plainly pass. Otherwise it returns nothing, and
/// compare_pair must decide on the host. The result has no charts, and does not say where its largest error
/// is.
std::optional<Comparison> accept_in_place(passes::Place& place, const TensorView& expected,
                                          const TensorView& actual, const Tolerance& tolerance);

}  // namespace twinproof::compare
