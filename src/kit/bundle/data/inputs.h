// Inputs are made from a seed, with the same bytes on every machine.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kit/bundle/tree/tensors.h"

namespace twinproof::bundle {

/// Returns why some input, such as a sequence length, has no valid fill, or nothing if all have one.
std::optional<std::string> why_no_fill(const Case& loaded);

/// Returns the free inputs. What a backward node takes from its forward pass is computed on `reference`.
/// Those in `given` stay as they are.
Tensors seeded_inputs(const Case& loaded, const std::function<graph::Engine&()>& reference,
                      Tensors given = {});

/// Computes anew what each backward node takes from its forward pass, as is needed once the data has changed.
void derive_statistics(const graph::Graph& graph, graph::Engine& reference, Tensors& inputs);

}  // namespace twinproof::bundle
