// An engine draws a dropout mask from a stream of its own, so the oracle takes the mask from the engine.
#pragma once

#include "kit/bundle/tree/tensors.h"

namespace twinproof::bundle {

/// Returns the graph in which each rng_dump is a given mask, and moves those tensors from `outputs` to
/// `inputs`.
graph::Graph with_given_masks(graph::Graph graph, Tensors& inputs, Tensors& outputs);

/// Says what is wrong with each mask that holds other values than 0 and 1, or drops an unlikely share.
std::vector<std::string> faults_of_masks(const graph::Graph& graph, const Tensors& inputs,
                                         const Tensors& outputs);

}  // namespace twinproof::bundle
