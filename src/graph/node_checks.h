// What the readers of all node types share. Each check throws an Objection.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "graph/fields.h"
#include "graph/graph.h"

namespace twinproof::graph {

/// An Objection is thrown to end the reading of one node, and becomes Graph::invalid or Graph::unsupported.
struct Objection {
  std::string Graph::* kind;
  std::string reason;
};

[[noreturn]] void invalid(std::string reason);
[[noreturn]] void unsupported(std::string what);

struct NodeReading {
  const Fields& fields;
  const Node& node;
  const Graph& graph;

  bool has(const std::string& port) const;
  const Tensor& tensor(const std::string& port) const;
  const Dims& dims(const std::string& port) const { return tensor(port).dims; }
  /// Throws Objection unless the port is absent or has these dimensions.
  void expect(const std::string& port, const Dims& expected) const;
};

std::string shown(const Dims& dims);

void expect_rank(const NodeReading& n, const std::string& port, size_t least, size_t most);
// These two pass a port that is absent.
void expect_scalar(const NodeReading& n, const std::string& port);
void expect_broadcast(const NodeReading& n, const std::string& port, const Dims& whole);
void expect_both_or_neither(const NodeReading& n, const std::string& one, const std::string& other);

/// hipDNN holds these attributes as floats, so 0.1 means the float nearest to it.
double single(const Fields& fields, const std::string& key, double fallback);

template <class Mode>
Mode mode_named(const Fields& fields, const std::string& key, std::initializer_list<std::string_view> names) {
  const std::string name = fields.text(key);
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) unsupported(key + " '" + name + "'");
  return static_cast<Mode>(found - names.begin());
}

}  // namespace twinproof::graph
