// How often and in which order commands are timed, and when a time is believed. It runs nothing itself.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "report/results.h"
#include "retest/plan.h"

namespace twinproof::retest {

struct TimingPolicy {
  int repetitions = 3;
  /// Repeat on until each 95% interval is within this share of its time, or until `budget` is used up.
  std::optional<double> precision;
  /// It also bounds the search for the answer to a `Question`.
  host::Seconds budget{60};
};

struct Measurement {
  double seconds = 0;
  std::string throttling;          // why the device was slowed, if it was
  std::optional<int64_t> counted;  // the units done, if the command's output tells
  double own_seconds = 0;          // what the command measured itself, if it has a clock of its own
  double waited = 0;               // the share of its time that it waited for a processor
  std::string unresolved;          // why the command gives no time at all, if it does not
};

struct Contender {
  /// Runs the command once with this {n}, which is 0 without counts.
  std::function<Measurement(int64_t)> run;
  /// For another build of the first contender's command: it uses the same counts, also with "auto".
  bool shares_counts = false;
  bool has_own_clock = false;
};

/// Whether to sample on, given the share of the budget that is used and the series so far: those of the first
/// contender and of its other builds. Only these are run again for it.
using Question = std::function<bool(const std::vector<report::Series>&, double)>;

/// One untimed run of each contender, then repetitions in which they take turns, in alternating order so that
/// drift favours none. With counts, a sample is the slope between a short and a long run, or, for a command
/// with a clock of its own, the long run's time for each unit.
std::vector<report::Series> measure(const std::vector<Contender>& contenders,
                                    const std::optional<Counts>& counts, const TimingPolicy& policy,
                                    const Question& is_open = {});

}  // namespace twinproof::retest
