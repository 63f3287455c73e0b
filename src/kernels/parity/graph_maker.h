#pragma once

#include <random>

#include "base/json.h"
#include "graph/graph.h"

namespace twinproof::parity {

/// Writes the JSON of one random graph: it draws the types and layouts, and its caller the shapes.
class GraphMaker {
 public:
  using Ports = std::map<std::string, graph::Uid>;

  GraphMaker(std::mt19937& random, int number, bool is_all_double)
      : random_(random), number_(number), is_all_double_(is_all_double) {}

  /// The case's number, by which a maker takes each of its modes in turn.
  int number() const { return number_; }

  /// The standard's distributions differ between libraries, so these use the engine's own numbers.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// From 1 up to `most`, which the early cases stay well under.
  int64_t size(int64_t most) { return between(1, std::min<int64_t>(most, 3 + number_ * most / 16)); }
  graph::Dims sizes(int64_t rank, int64_t most);
  /// `dims` with some set to 1.
  graph::Dims with_ones(graph::Dims dims);

  /// An input whose name starts with '+' gets positive values.
  graph::Uid tensor(const std::string& name, const graph::Dims& dims);
  /// Baked or a runtime scalar.
  graph::Uid scalar(const std::string& name, double value);
  void make_virtual(graph::Uid uid) { root_["tensors"][uid]["virtual"] = true; }
  graph::Dims dims_of(graph::Uid uid) const { return root_["tensors"][uid]["dims"].get<graph::Dims>(); }

  /// `rest` holds the attributes, wherever the type has them.
  void node(const std::string& type, const Ports& inputs, const Ports& outputs,
            base::Json rest = base::Json::object());

  const base::Json& root() const { return root_; }

 private:
  graph::Dims layout_for(const graph::Dims& dims);

  std::mt19937& random_;
  int number_;
  bool is_all_double_;
  base::Json root_ = {{"name", ""},
                      {"io_data_type", "unset"},
                      {"intermediate_data_type", "unset"},
                      {"compute_data_type", "float"}};
};

/// Each adds an operation's nodes, and returns its main result.
struct OperationMaker {
  std::string_view name;
  graph::Uid (*add)(GraphMaker&);
};

std::span<const OperationMaker> operation_makers();

}  // namespace twinproof::parity
