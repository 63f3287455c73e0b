// A Graph is a hipDNN graph as a value: its tensors, and its nodes in an order in which they can run.
// read_graph (reader.h) makes one from JSON, and calls each node's NodeType (node_types.h) to check its
// shapes and to read its Operation (operations.h). An Engine (engine.h) runs it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/operations.h"
#include "twinproof/tensor.h"

namespace twinproof::graph {

using Uid = int64_t;

constexpr int kHighestRank = 8;
/// This limits a tensor's elements and the span of its strides. Sums of a few such numbers cannot overflow.
constexpr int64_t kMostElements = int64_t{1} << 48;

/// Returns the strides of `dims` without gaps, with the last index changing fastest.
Dims packed_strides(const Dims& dims);

int64_t product_of(const Dims& dims);

struct Tensor {
  Uid uid = 0;
  std::string name;
  Dims dims;     // Each is at least 1.
  Dims strides;  // These count elements, and are never negative.
  /// hipDNN's name for the type, such as "bfloat16".
  std::string data_type;
  /// This is absent for the types that nothing here reads: those under a byte, and fp8_e8m0.
  std::optional<ElementType> type;
  bool is_virtual = false;
  /// If the graph holds the tensor's value, every element has it, whatever a file says.
  std::optional<double> value;
  bool is_runtime_scalar = false;
  /// A ragged tensor packs sequences of different lengths.
  bool is_ragged = false;

  /// Returns the tensor's name, or "uid=N".
  std::string label() const;
  int64_t elements() const { return product_of(dims); }
  /// Returns the length of its .bin file, or nothing for a type under a byte, whose packing is not specified.
  std::optional<size_t> file_bytes() const;
  /// Views the elements in `file`, which holds file_bytes(). The tensor must have a `type`.
  TensorView view(const void* file) const;
};

struct Node {
  std::string type;  // An example is "ConvolutionFwdAttributes".
  std::string name;
  /// The keys are the ports' names without "_tensor_uid". A port that is absent or null is left out.
  std::map<std::string, Uid> inputs;
  std::map<std::string, Uid> outputs;
  Operation operation;

  /// Returns the type without "Attributes", such as "ConvolutionFwd".
  std::string short_type() const;
};

struct Graph {
  std::string name;
  std::map<Uid, Tensor> tensors;
  /// Each node comes after those that write its inputs.
  std::vector<Node> nodes;

  /// The reason why no engine can run the graph, such as shapes that disagree. It is empty for a valid one.
  std::string invalid;
  /// The name of the first node, feature or type that the reference operations lack, if there is one. The
  /// shapes of such a node are not checked.
  std::string unsupported;

  /// Returns the tensors that nodes read but none writes, including those with a `value`, by ascending uid.
  std::vector<const Tensor*> inputs() const;
  /// Returns the tensors that a node writes and that are not virtual, by ascending uid.
  std::vector<const Tensor*> outputs() const;
};

}  // namespace twinproof::graph
