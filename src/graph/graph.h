// A hipDNN graph as a value: its tensors, and its nodes in an order in which they can run.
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
/// Of a tensor's elements, and of the span of its strides. Sums of a few such numbers cannot overflow.
constexpr int64_t kMostElements = int64_t{1} << 48;

/// The strides of `dims` without gaps, the last index the fastest.
Dims packed_strides(const Dims& dims);

int64_t product_of(const Dims& dims);

struct Tensor {
  Uid uid = 0;
  std::string name;
  Dims dims;     // each at least 1
  Dims strides;  // in elements, from 0 up
  /// hipDNN's name, such as "bfloat16".
  std::string data_type;
  /// None for the types that nothing here reads: those under a byte, and fp8_e8m0.
  std::optional<ElementType> type;
  bool is_virtual = false;
  /// A baked scalar: every element has this value, whatever a file says.
  std::optional<double> value;
  bool is_runtime_scalar = false;
  /// Packed sequences of different lengths.
  bool is_ragged = false;

  /// Its name, or "uid=N".
  std::string label() const;
  int64_t elements() const { return product_of(dims); }
  /// The length of its .bin file. None for a type under a byte, whose packing is not specified.
  std::optional<size_t> file_bytes() const;
  /// Its elements in `file`, which holds file_bytes(). It needs a `type`.
  TensorView view(const void* file) const;
};

struct Node {
  std::string type;  // such as "ConvolutionFwdAttributes"
  std::string name;
  /// By port, without "_tensor_uid". A port that is absent or null is not here.
  std::map<std::string, Uid> inputs;
  std::map<std::string, Uid> outputs;
  Operation operation;

  /// Its type without "Attributes", such as "ConvolutionFwd".
  std::string short_type() const;
};

struct Graph {
  std::string name;
  std::map<Uid, Tensor> tensors;
  /// Each after the nodes that write its inputs.
  std::vector<Node> nodes;

  /// Why no engine can run it, such as shapes that disagree; empty if it is valid.
  std::string invalid;
  /// The first node, feature or type that the reference operations lack, by name; empty if there is none.
  /// The shapes of such a node are not checked.
  std::string unsupported;

  /// The tensors that no node writes, baked ones too, by ascending uid. A tensor that no node names is none.
  std::vector<const Tensor*> inputs() const;
  /// The tensors that a node writes and that are not virtual, by ascending uid.
  std::vector<const Tensor*> outputs() const;
};

}  // namespace twinproof::graph
