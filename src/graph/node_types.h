// These describe the node types that the reference operations cover: their ports, attributes and shape rules.
#pragma once

#include <string_view>

#include "graph/fields.h"
#include "graph/graph.h"

namespace twinproof::graph {

/// An Objection is thrown to end the reading of one node, and becomes Graph::invalid or Graph::unsupported.
struct Objection {
  std::string Graph::* kind;
  std::string reason;
};

struct NodeReading {
  const Fields& fields;
  const Node& node;
  const Graph& graph;

  bool has(const std::string& port) const;
  const Dims& dims(const std::string& port) const;
  /// Throws Objection unless the port is absent or has these dimensions.
  void expect(const std::string& port, const Dims& expected) const;
};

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
