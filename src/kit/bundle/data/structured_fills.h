// Lengths, offsets, tables and indices cannot be any numbers, so their default values come from the graph.
#pragma once

#include <optional>
#include <vector>

#include "kit/bundle/tree/tensors.h"

namespace twinproof::bundle {

/// Returns valid values for such a tensor, and nothing for any other. They agree with the lengths and offsets
/// that `inputs` has already.
std::optional<std::vector<double>> structured_values(const graph::Graph& graph, const graph::Tensor& tensor,
                                                     const Tensors& inputs, uint32_t seed);

}  // namespace twinproof::bundle
