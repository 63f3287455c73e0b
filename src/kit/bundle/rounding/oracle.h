// This judges one call of an engine by what rounding explains (docs/rounding.md). It starts from the truth
// alone, which is enough for most right results, and runs the reference many more times before it rejects
// one.
#pragma once

#include "kit/bundle/rounding/arithmetic.h"
#include "kit/bundle/tree/tensors.h"
#include "kit/compare/core/comparison.h"

namespace twinproof::bundle {

/// One call of the engine under test.
struct Call {
  /// A dropout mask that the engine drew is an input here.
  graph::Graph graph;
  Tensors inputs;
  Tensors actual;
  Tensors expected = {};
};

struct Conditions {
  /// Only gross errors count on a probe, since right kernels lose some accuracy there.
  bool is_probe = false;
  bool has_equal_terms = false;
  /// These outputs are judged. With each goes its typical size for the test's own values.
  std::map<graph::Uid, double> outputs;
};

/// Returns the reference's outputs. Throws if it refuses the graph.
Tensors results_of(graph::Engine& reference, const graph::Graph& graph, const Tensors& inputs);

double typical_size(const Call& call, graph::Uid output);

/// The call's expected values must be those of `reference`.
compare::Comparison judge_rounding(graph::Engine& reference, const Call& call, const Conditions& conditions);

}  // namespace twinproof::bundle
