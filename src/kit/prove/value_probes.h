// The probes that give the twin other values than it was given.
#pragma once

#include "kit/prove/oracle.h"

namespace twinproof::proof {

struct ValueProbe {
  /// Several probes may share the name by which users choose them.
  std::string name;
  /// It completes "with …".
  std::string what;
  Changes changes;
  Conditions conditions;
};

/// Returns those that the arguments' types have the range for.
std::vector<ValueProbe> value_probes(const Setting& setting);

constexpr int kPlainRounds = 12;

/// Returns the changes that give each argument other values of the same kind. After kPlainRounds, their
/// size varies too. With `draws_signs`, an argument of which at least a fifth has each sign
/// gets new signs too, which a twin that has kept a mask would miss.
Changes renewal(const Workshop& workshop, int round, bool draws_signs = false);

}  // namespace twinproof::proof
