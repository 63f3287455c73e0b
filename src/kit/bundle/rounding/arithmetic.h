// This reads from a graph how a right engine may compute it.
#pragma once

#include "graph/graph.h"
#include "kit/compare/rounding/model.h"

namespace twinproof::bundle {

struct GraphArithmetic : compare::Arithmetic {
  /// Where an engine may round a value on the way, it errs as if inputs had moved by these shares of their
  /// size. To round attention's probabilities, for one, has the same effect as to round v once more.
  std::map<graph::Uid, double> disturbances;
  /// It may also round the factor of a dropout, which moves all results by up to this share.
  double constant_error = 0;
};

GraphArithmetic arithmetic_of(const graph::Graph& graph);

/// Returns whether a tensor holds floats that are computed with, and not lengths, offsets or indices.
bool holds_values(const graph::Graph& graph, const graph::Tensor& tensor);

/// Returns the graph that gives the truth. Its values are all fp64, but for casts that are part of its
/// meaning.
graph::Graph in_fp64(graph::Graph graph);

/// Returns the outputs that rounding is a measure for. Integers and quantised values must be exact.
std::vector<graph::Uid> rounded_outputs(const graph::Graph& graph);

}  // namespace twinproof::bundle
