// `lint` finds what is amiss in a tree, without running anything.
#pragma once

#include <string>
#include <vector>

#include "kit/bundle/tree/tree.h"

namespace twinproof::bundle {

struct Finding {
  /// kBroken is for what does not load.
  enum class Severity : uint8_t { kWarning, kError, kBroken };

  Severity severity;
  /// The text starts with the place.
  std::string text;
};

/// With `requires_data`, golden data that is named but absent is an error.
std::vector<Finding> lint(const Tree& tree, bool requires_data);

}  // namespace twinproof::bundle
