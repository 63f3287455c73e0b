// This finds results that meet their tolerance but look like a broken kernel's (see docs/comparison.md).
#pragma once

#include <optional>
#include <string>

#include "kit/compare/core/pair.h"

namespace twinproof::compare {

struct Likeness {
  std::string decoy;   // An example is "zeros".
  std::string extent;  // This reads "in 2990 of the 3000 values that tell them apart", or is empty for all.
};

/// Returns the decoy that the actual tensor is no better than, if there is one. `totals` are the pair's own,
/// and without `has_order` only zeros are tried. A right result costs a few dozen blocks, whatever its size.
std::optional<Likeness> find_decoy(const Pair& pair, const Totals& totals, bool has_order);

}  // namespace twinproof::compare
