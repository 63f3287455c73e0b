// These say in plain words what is wrong. The judge calls survey for the figures of a pair that differs, and
// find_patterns for one that is rejected. A pattern is guessed from sample_rejected's elements, is named only
// if chance is unlikely to have made it, and is then checked on every rejected element.
#pragma once

#include "kit/compare/explain/survey.h"

namespace twinproof::compare {

struct Evidence {
  const Pair& pair;
  uint64_t rejected;
  std::vector<Sample> samples;
  /// The noun for an index of a tensor with one axis: "element" or "frame".
  std::string unit;

  bool has_all() const { return samples.size() == rejected; }
};

/// Returns at most one pattern of the values and one of their places.
std::vector<Pattern> find_patterns(const Pair& pair, uint64_t rejected, const std::string& unit);

/// Says how one tensor holds the other's values, if it does. Their shapes differ, but their counts agree.
std::optional<std::string> explain_shapes(const Tensor& expected, const Tensor& actual,
                                          const Tolerance& tolerance);

std::optional<Pattern> place_pattern(const Evidence& evidence);

/// Returns "row", "column" or the unit, or "index" for another axis.
std::string index_noun(const Evidence& evidence, size_t axis);
/// Returns a text such as " of axis 2", or an empty one if there is only one axis.
std::string of_axis(const Evidence& evidence, size_t axis);

}  // namespace twinproof::compare
