// The least time in which a device can move some bytes. A shorter time was not the time of the work.
#pragma once

#include <string>

#include "devices/meter.h"

namespace twinproof::timing {

struct Traffic {
  double read = 0;
  double written = 0;
};

/// Caches are faster than memory, and a result may still be in them when its kernel ends, so this lies well
/// below the time of any real kernel.
double floor_of(const Traffic& traffic, const devices::MeterFacts& facts, bool is_cold);

/// This is for a time that a command reports for all its work, whose caches may be warm. The card's rated
/// bandwidth is 0 if it is not known.
double floor_of_a_report(double bytes, bool is_on_a_card, double rated_bandwidth);

/// Returns a sentence such as "the twin takes 1 µs, and no call can move its 64 MB in less than 15 µs".
std::string below_the_floor(const std::string& who, double seconds, double bytes, double floor);

}  // namespace twinproof::timing
