// Grading says how close an engine's outputs must be, and judges them.
#pragma once

#include <optional>
#include <string>

#include "kit/bundle/tree/tensors.h"
#include "kit/bundle/verify/test_config.h"
#include "kit/compare/core/comparison.h"

namespace twinproof::bundle {

/// Returns the bundle format's tolerance, which is the largest among the graph's nodes for this output's
/// type. Integers must be equal.
Tolerance default_tolerance(const graph::Graph& graph, ElementType output);

struct Grading {
  TestConfig config;
  /// The bits must be the same, whatever the tolerance.
  bool is_exact = false;
  /// A tolerance too loose to fail is a failure, and not only a note.
  bool is_audited = false;
  /// No output need be within what rounding explains.
  bool is_table_only = false;

  /// Returns the configuration's reason to leave a test out.
  std::optional<std::string> skip_of(const std::string& test, const std::string& device) const;

  /// Returns the outputs that must also be within what rounding explains. An override decides alone.
  std::vector<graph::Uid> held_to_rounding(const std::string& test, const graph::Graph& graph) const;

  /// Judges by tolerances. Unlike elsewhere, NaN and infinity fail even where both sides agree. Every output
  /// must be readable. Those in `rounded` are left out if an override asks for that, and if all are, this
  /// returns nothing.
  std::optional<compare::Comparison> judge(const std::string& test, const graph::Graph& graph,
                                           const Tensors& inputs, const Tensors& expected,
                                           const Tensors& actual, bool is_golden,
                                           const std::vector<graph::Uid>& rounded) const;
};

}  // namespace twinproof::bundle
