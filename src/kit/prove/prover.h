// `prove` runs the probes in turn, until one finds the twin wrong. A Trial makes each call and has an Oracle
// judge it, and experiments.h looks for the cause of a failure.
#pragma once

#include "kit/prove/timed_calls.h"

namespace twinproof::proof {

constexpr auto kProbeNames =
    std::to_array<std::string_view>({"new values", "small values", "large values", "offsets", "zeros", "ties",
                                     "outliers", "repeats", "guards", "layouts", "alignment"});

/// Throws Error if nothing could be judged. The comparison's warnings say what was left out.
Account prove(Subject& subject, const passes::Places& places, const Meters& meters,
              std::span<const Argument> arguments, const ProofOptions& options);

}  // namespace twinproof::proof
