// A proof whose twin, and whose timed calls of the reference, run in other processes. It is the usual proof,
// with a subject and a meter that pass those calls on.
#pragma once

#include "kit/isolate/remote_twin.h"
#include "kit/prove/prover.h"

namespace twinproof::isolate {

struct Processes {
  RemoteTwin* twin = nullptr;
  /// Only a timing needs it.
  RemoteTwin* reference = nullptr;
};

proof::Account prove(Subject& local, const Processes& processes, const passes::Places& places,
                     const proof::Meters& meters, std::span<const Argument> arguments,
                     const ProofOptions& options);

}  // namespace twinproof::isolate
