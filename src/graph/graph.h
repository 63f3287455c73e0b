// A Graph is a hipDNN graph as a value: its tensors, and its nodes in an order in which they can run.
// read_graph (reader.h) makes one from JSON, and calls each node's NodeType (node_types.h) to check its
// shapes and to read its Operation (operations.h). An Engine (engine.h) runs it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/operations.h"
#include "graph/small_floats.h"
#include "twinproof/tensor.h"

namespace twinproof::graph {

using Uid = int64_t;

constexpr int kHighestRank = 8;
/// A ragged tensor is [batch, heads, sequence, width].
constexpr int kSequenceAxis = 2;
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
  /// This is absent for a small float, and for int4, which nothing here reads.
  std::optional<ElementType> type;
  bool is_virtual = false;
  /// If the graph holds the tensor's value, every element has it, whatever a file says.
  std::optional<double> value;
  bool is_runtime_scalar = false;
  /// A ragged tensor packs sequences of different lengths. This tensor says where each batch starts.
  std::optional<Uid> offsets = std::nullopt;
  int64_t offset_multiplier = 1;

  bool is_ragged() const { return offsets.has_value(); }
  const SmallFloat* small_float() const { return find_small_float(data_type); }
  bool is_readable() const { return type || small_float() != nullptr; }

  /// Returns the tensor's name, or "uid=N".
  std::string label() const;
  int64_t elements() const { return product_of(dims); }
  /// Returns the number of elements from its first to its last, gaps included.
  int64_t span() const;
  /// Returns that of one row of a ragged tensor, with all its heads.
  int64_t row_span() const { return 1 + (dims[1] - 1) * strides[1] + (dims[3] - 1) * strides[3]; }
  /// Returns the length of its .bin file, or nothing unless it is readable. A ragged tensor's file may have
  /// any length.
  std::optional<size_t> file_bytes() const;
  /// Returns whether a file may have this length. Under a byte, it may also hold one code in each byte.
  bool fits(size_t bytes) const;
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
  /// The float type in which an engine may compute the node. Our own engines always use fp64.
  ElementType compute_type = ElementType::kFp32;

  /// Returns the type without "Attributes", such as "ConvolutionFwd".
  std::string short_type() const;
};

/// Returns whether a port holds lengths, tables, indices or a seed, which decide what steps an engine takes.
bool is_index_port(std::string_view port);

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

  /// Returns the tensors that nodes read but none writes, including those with a `value` and ragged offsets,
  /// by ascending uid.
  std::vector<const Tensor*> inputs() const;
  /// Returns the tensors that a node writes and that are not virtual, by ascending uid.
  std::vector<const Tensor*> outputs() const;
  /// Returns whether an output is a dropout mask, which each engine draws in its own way.
  bool draws_a_mask() const;
  /// Returns whether a ragged tensor has the one form that blocks_of (contents.h) knows.
  bool has_blocks(const Tensor& tensor) const;
};

}  // namespace twinproof::graph
