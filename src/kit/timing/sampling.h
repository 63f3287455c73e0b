// This decides how many calls are timed, and sums their readings up. It makes no call itself.
#pragma once

#include "devices/meter.h"
#include "kit/report/results.h"
#include "twinproof/error.h"
#include "twinproof/timing.h"

namespace twinproof::timing {

/// What the meter saw cannot be the time of the calls. The message says why.
class Refusal : public Error {
 public:
  using Error::Error;
};

/// Throws for options that make no sense.
void check(const TimingOptions& options);

/// Calls `round`, which has the meter measure the twin once and then the reference if there is one, until the
/// intervals are narrow. Returns a step with its timing and notes. Throws Refusal.
report::StepResult sample(devices::Meter& meter, const devices::MeterFacts& facts,
                          const TimingOptions& options, const std::function<void()>& round);

}  // namespace twinproof::timing
