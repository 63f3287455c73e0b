// The twin's side of the line. It makes the calls that remote_twin.h asks for, and judges nothing.
#pragma once

#include "kit/isolate/line.h"
#include "kit/prove/timed_calls.h"
#include "twinproof/isolation.h"

namespace twinproof::isolate {

/// Returns when the judge closes the line.
void serve_twin(base::Descriptor socket, TwinHost& host, const passes::Places& places,
                const proof::Meters& meters);

}  // namespace twinproof::isolate
