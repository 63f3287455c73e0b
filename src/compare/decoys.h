// Is a result that meets its tolerance one that a broken kernel would leave? docs/comparison.md has the rule.
#pragma once

#include <optional>
#include <string>

#include "compare/pair.h"

namespace twinproof::compare {

struct Likeness {
  std::string decoy;   // such as "zeros"
  std::string extent;  // such as "in 2990 of the 3000 values that tell them apart"; empty for the whole
};

/// The decoy that the actual tensor is no better than, if there is one. `totals` are the pair's own, and
/// without `has_order` only zeros are tried. A right result costs a few dozen blocks, whatever its size.
std::optional<Likeness> find_decoy(const Pair& pair, const Totals& totals, bool has_order);

}  // namespace twinproof::compare
