// Each operation, in terms of arrays. Its folder under ops/ defines it.
#pragma once

#include <map>
#include <string>

#include "graph/engine.h"
#include "kernels/dnn/ops/program.h"

namespace twinproof::dnn {

/// One node of a valid graph.
struct Ports {
  Program& program;
  std::map<std::string, const graph::Tensor*> tensors;
  /// Packed. A ragged one has zeros beyond each batch's rows.
  std::map<std::string, Array> inputs;
  /// The inputs at index ports are these, and no arrays.
  std::map<std::string, Dims> indices;
  /// For a ragged tensor, the rows that each batch has room for.
  std::map<std::string, Dims> rows;

  bool has(const std::string& port) const { return tensors.contains(port); }
  const Dims& dims(const std::string& port) const { return tensors.at(port)->dims; }
  Array or_else(const std::string& port, double value) const {
    return has(port) ? inputs.at(port) : program.scalar(value);
  }
  const Array& operator[](const std::string& port) const { return inputs.at(port); }
};

/// By port. Those that the node does not have are dropped. A packed one may differ from its tensor in 1s.
using Results = std::map<std::string, Array>;

Results lower(const graph::Pointwise& pointwise, const Ports& ports);
Results lower(const graph::Convolution& convolution, const Ports& ports);
Results lower(const graph::Matmul& matmul, const Ports& ports);
Results lower(const graph::Attention& attention, const Ports& ports);
Results lower(const graph::Normalization& norm, const Ports& ports);
Results lower(const graph::Reduction& reduction, const Ports& ports);
Results lower(const graph::Pooling& pooling, const Ports& ports);
Results lower(const graph::Gather& gather, const Ports& ports);
Results lower(const graph::Rope& rope, const Ports& ports);
Results lower(const graph::Softmax& softmax, const Ports& ports);
Results lower(const graph::GroupedMatmul& matmul, const Ports& ports);
Results lower(const graph::Dequantize& dequantize, const Ports& ports);
Results lower(const graph::Quantize& quantize, const Ports& ports);

/// Combines a packed array along the axes that are 1 in `shape`, the innermost first. With nothing to
/// combine, the result is a view of `terms`.
Array reduce(Array terms, const Dims& shape, Combine how);
Array mean_of(const Array& terms, const Dims& shape);
/// The largest element of a packed array.
Array greatest_of(const Array& terms);
/// Replaces each score with exp(score − greatest), and −∞ with 0.
void exponentiate(const Array& scores, const Array& greatest);

/// Adds the steps of products that between them write each element of the packed array `c`.
void multiply_into(const Array& c, std::vector<Product> products);
/// A matrix product in the last two axes. In the others, a smaller operand repeats each of its matrices.
void matmul_into(const Array& c, const Array& a, const Array& b);
/// Adds the product to `sum`, which may be any view.
void add_matmul(const Array& sum, const Array& a, const Array& b);

/// The .bin images of a graph's inputs and outputs, in an engine's memory.
struct Files {
  graph::Inputs inputs;
  graph::Outputs outputs;
};

/// Adds the steps of a graph that is valid and supported. Throws if its lengths or indices are out of range.
void lower_graph(const graph::Graph& graph, const Files& files, Program& program);

/// Why no reference engine runs the graph; empty if they do. Throws if a tensor's file is missing or has the
/// wrong length.
std::string refusal_of(const graph::Graph& graph, const graph::Inputs& inputs, const graph::Outputs& outputs);

}  // namespace twinproof::dnn
