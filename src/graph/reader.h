#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace twinproof::graph {

/// Throws Error, naming the tensor or node, for what is no graph at all: a missing key, a value of the wrong
/// type, dimensions that overflow, an unknown or repeated uid, a tensor with two writers, a cycle, a runtime
/// scalar with a fixed value. A graph whose shapes or attributes disagree is returned, as `invalid`. No
/// allocation grows with the size of a tensor.
Graph read_graph(const nlohmann::json& root);

/// Returns the places of the keys that the format does not name, such as "tensors[2].stride". In a node or a
/// tensor, one that is not null makes the graph `unsupported`.
std::vector<std::string> unknown_keys(const nlohmann::json& root);

}  // namespace twinproof::graph
