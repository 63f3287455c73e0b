// What a device cannot beat: the floor that a call's bytes set, and its rate of arithmetic.
#pragma once

#include "devices/meter.h"
#include "kit/prove/setting.h"

namespace twinproof::proof {

/// Counts the bytes of the results that are no views.
double bytes_written_in(const Results& results);

/// Says so if no call can write these results, and read what they depend on, in so few seconds.
std::optional<std::string> breach_of_the_floor(Setting& setting, double seconds, const Results& results,
                                               const devices::MeterFacts& facts,
                                               const TimingOptions& options);

/// Times the subject's own product of two large matrices in the twin's working type. Returns its operations a
/// second, or 0 if the subject has none.
double arithmetic_limit(const Setting& setting, const Workshop& workshop, devices::Meter& meter,
                        const DeviceRef& device);

}  // namespace twinproof::proof
