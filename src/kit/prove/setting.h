// What a proof finds out about the reference once, on the given arguments, and uses in every probe.
#pragma once

#include <set>

#include "kit/prove/tiles.h"

namespace twinproof::proof {

struct Setting {
  const Workshop& workshop;
  const ProofOptions& options;
  Tiles tiles;
  compare::Arithmetic arithmetic = {};
  /// Whether the reference gives the truth itself, as one that only selects and moves values does.
  bool is_exact = false;
  /// For each result of the given arguments: its typical size, and how many times as far as the inputs it
  /// moves.
  std::vector<double> typical = {};
  std::vector<double> condition = {};
  /// The results whose bias was seen to change with the values, as that of a rounded statistic does.
  std::set<size_t> has_chance_bias = {};
};

/// Runs the reference on the given arguments, and fills in the arithmetic. Throws Error if it fails, will not
/// run in fp64, changes an argument that is no output, or is random.
void study_reference(Setting& setting);

/// Says how one call's results differ from the reference's in their names, shapes or devices, if they do.
std::optional<std::string> mismatch_of_form(const Results& results, const Results& reference,
                                            bool compares_types);

}  // namespace twinproof::proof
