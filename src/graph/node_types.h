// The node types that the reference operations cover: their ports, attributes and shape rules.
#pragma once

#include <string_view>

#include "graph/fields.h"
#include "graph/graph.h"

namespace twinproof::graph {

/// Ends the reading of one node, for Graph::invalid or Graph::unsupported.
struct Objection {
  std::string Graph::* kind;
  std::string reason;
};

/// A node whose required ports are there.
struct NodeReading {
  const Fields& fields;
  const Node& node;
  const Graph& graph;

  bool has(const std::string& port) const;
  const Dims& dims(const std::string& port) const;
  /// Objects unless the port is absent or has these dimensions.
  void expect(const std::string& port, const Dims& expected) const;
};

struct NodeType {
  std::string_view name;
  /// Words between spaces. A port that ends in '?' is optional.
  std::string_view inputs;
  std::string_view outputs;
  /// The object that holds the attributes; empty for the node itself.
  std::string_view holder;
  std::string_view attributes;
  /// Throws Objection, or Error for an attribute that is missing or of the wrong type.
  Operation (*read)(const NodeReading&);
};

/// Null for any other type.
const NodeType* find_node_type(std::string_view name);

}  // namespace twinproof::graph
