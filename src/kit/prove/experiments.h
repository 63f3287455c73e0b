// The causes that take further calls to check. Each is named only if an experiment on the twin bears it out.
#pragma once

#include "kit/prove/oracle.h"

namespace twinproof::proof {

/// Adds to the patterns of a finding about values. `twin` has the results that `oracle` rejected.
void add_causes(Setting& setting, const Oracle& oracle, const Conditions& conditions, const Results& twin,
                Finding& finding);

}  // namespace twinproof::proof
