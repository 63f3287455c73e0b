#pragma once

#include <map>
#include <string>

#include "compare/tolerance.h"

namespace twinproof::compare {

/// What becomes of a check that one of compare/audit.h's decoys would pass.
enum class WeakCheck : uint8_t { kIgnore, kWarn, kFail };

struct Rules {
  Tolerance tolerance;
  /// If there are any, only what these match is judged, and each must match something. A pattern is a glob
  /// over a value's key, a tensor's name or, in a folder, a file's path; or, starting with "/", over a JSON
  /// pointer or that of a container above it. Where several match, the one with the most literal characters
  /// decides.
  std::map<std::string, Tolerance> keys;
  WeakCheck weak_check = WeakCheck::kIgnore;
};

}  // namespace twinproof::compare
