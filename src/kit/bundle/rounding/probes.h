// The value probes give an engine other values than its test has, under which faults show that are too small
// to see between −1 and 1.
#pragma once

#include "kit/bundle/tree/tensors.h"

namespace twinproof::bundle {

enum class Probe : uint8_t { kSmall, kLarge, kOffset, kEdges };
inline constexpr Probe kProbes[] = {Probe::kSmall, Probe::kLarge, Probe::kOffset, Probe::kEdges};

/// Changes the graph's data, but no weight, mask or saved statistic. Returns words that complete "with …", or
/// none if the probe does not suit the graph.
std::string apply(Probe probe, const graph::Graph& graph, Tensors& inputs);

}  // namespace twinproof::bundle
