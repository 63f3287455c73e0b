// These describe the node types that the reference operations cover: their ports, attributes and shape rules.
#pragma once

#include <string_view>

#include "graph/node_checks.h"

namespace twinproof::graph {

struct NodeType {
  std::string_view name;
  /// The ports' names are separated by spaces. One that ends in '?' is optional.
  std::string_view inputs;
  std::string_view outputs;
  /// The name of the object that holds the attributes, which is empty if the node itself does.
  std::string_view holder;
  std::string_view attributes;
  /// Throws Objection, or Error for an attribute that is missing or of the wrong type.
  Operation (*read)(const NodeReading&);
};

/// Returns null for an unknown type.
const NodeType* find_node_type(std::string_view name);

}  // namespace twinproof::graph
