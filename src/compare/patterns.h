// Saying in plain words what is wrong. A pattern is guessed from a sample of the rejected elements, is named
// only if chance is unlikely to have made it, and is then checked on every one of them.
#pragma once

#include "compare/survey.h"

namespace twinproof::compare {

/// What the guesses are made from.
struct Evidence {
  const Pair& pair;
  uint64_t rejected;
  std::vector<Sample> samples;
  /// What an index of a tensor with one axis counts: "element" or "frame".
  std::string unit;

  bool has_all() const { return samples.size() == rejected; }
};

/// At most one pattern of the values and one of their places.
std::vector<Pattern> find_patterns(const Pair& pair, uint64_t rejected, const std::string& unit);

/// For tensors of different shapes but equal counts: how the one holds the other's values, if it does.
std::optional<std::string> explain_shapes(const Tensor& expected, const Tensor& actual,
                                          const Tolerance& tolerance);

std::optional<Pattern> place_pattern(const Evidence& evidence);

/// "row", "column" or the unit; for another axis, "index".
std::string index_noun(const Evidence& evidence, size_t axis);
/// Such as " of axis 2"; empty if there is only one.
std::string of_axis(const Evidence& evidence, size_t axis);

}  // namespace twinproof::compare
