#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "kit/compare/core/comparison.h"
#include "kit/compare/core/tensor.h"
#include "kit/compare/core/tolerance.h"

namespace twinproof::compare {

/// Says what becomes of a check that one of the audit's decoys would pass. A result that is no better than a
/// decoy fails whatever this is.
enum class WeakCheck : uint8_t { kIgnore, kWarn, kFail };

struct Rules {
  Tolerance tolerance;
  /// If there are keys, only what they match is judged, and each must match something. A pattern is a glob
  /// over a value's key, a tensor's name or, in a folder, a file's path. One that starts with "/" is a glob
  /// over a JSON pointer or that of a container above it. Where several match, the one with the most literal
  /// characters decides.
  std::map<std::string, Tolerance> keys;
  WeakCheck weak_check = WeakCheck::kIgnore;
  /// These members of `keys` only select, and hold a copy of the general tolerance.
  std::set<std::string> plain_keys = {};
  /// Another comparison has judged whether the result is worth anything, and this one only asks if it
  /// changed. A key without a number, or a result of bookkeeping, is then no fault.
  bool only_seeks_changes = false;
  /// If this is set, it decides on every series of numbers in place of the tolerances. It is given the
  /// series' name, and returns the difference of one that fails.
  std::function<std::optional<KeyDifference>(const std::string&, const Tensor&, const Tensor&)> verdict = {};
};

}  // namespace twinproof::compare
