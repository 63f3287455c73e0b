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
  graph::Uid baked(const std::string& name, double value);
  /// An input with just these values, in int32 or int64 unless `type` says.
  graph::Uid indices(const std::string& name, const graph::Dims& dims, const graph::Dims& values,
                     const char* type = nullptr);
  /// So many numbers from 0 up to `end`.
  graph::Dims draws(int64_t count, int64_t end);
  void set_type(graph::Uid uid, const std::string& type);
  void make_ragged(graph::Uid uid, graph::Uid offsets);
  /// The graph would refuse NaN, infinities or huge values.
  void keep_finite() { needs_finite_ = true; }
  void make_virtual(graph::Uid uid) { root_["tensors"][uid]["virtual"] = true; }
  graph::Dims dims_of(graph::Uid uid) const { return root_["tensors"][uid]["dims"].get<graph::Dims>(); }

  /// `rest` holds the attributes, wherever the type has them.
  void node(const std::string& type, const Ports& inputs, const Ports& outputs,
            base::Json rest = base::Json::object());

  const base::Json& root() const { return root_; }
  const std::map<graph::Uid, graph::Dims>& given_values() const { return given_values_; }
  bool needs_finite() const { return needs_finite_; }

 private:
  graph::Dims layout_for(const graph::Dims& dims, bool allows_gaps = true);

  std::mt19937& random_;
  int number_;
  bool is_all_double_;
  bool needs_finite_ = false;
  std::map<graph::Uid, graph::Dims> given_values_;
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

graph::Uid add_attention_features(GraphMaker& g);
graph::Uid add_attention_backward(GraphMaker& g);
graph::Uid add_block_scale(GraphMaker& g);
graph::Uid add_gather(GraphMaker& g);
graph::Uid add_grouped_matmul(GraphMaker& g);
graph::Uid add_rope(GraphMaker& g);
graph::Uid add_softmax(GraphMaker& g);

}  // namespace twinproof::parity
