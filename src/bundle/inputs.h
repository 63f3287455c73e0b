// Inputs from a seed, the same bytes on every machine.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bundle/tensors.h"

namespace twinproof::bundle {

/// Why some input has no valid fill, such as a sequence length; nothing if all have one.
std::optional<std::string> why_no_fill(const Case& loaded);

/// The free inputs. What a backward node takes from its forward pass is computed, on `reference`.
/// Those in `given` stay as they are.
Tensors seeded_inputs(const Case& loaded, const std::function<graph::Engine&()>& reference,
                      Tensors given = {});

}  // namespace twinproof::bundle
