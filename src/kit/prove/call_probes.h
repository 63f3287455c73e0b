// The probes that keep the given values, and change how the twin is called.
#pragma once

#include <map>

#include "kit/prove/trial.h"

namespace twinproof::proof {

/// What the twin has refused, by the reason that it gave.
using Refusals = std::map<std::string, std::vector<std::string>>;

void probe_repeats(Trial& trial, bool wants_same_bits);
void probe_guards(Trial& trial, Refusals& refusals);
void probe_layouts(Trial& trial, Refusals& refusals);
void probe_alignment(Trial& trial, Refusals& refusals);

}  // namespace twinproof::proof
