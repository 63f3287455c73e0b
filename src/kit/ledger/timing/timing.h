// This decides how often and in which order commands are timed, and when a time is believed. The timing step
// calls `measure`, which starts no process itself but calls each Contender's `run`.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kit/ledger/plan/plan.h"
#include "kit/timing/rival.h"

namespace twinproof::ledger {

struct TimingPolicy {
  int repetitions = 3;
  /// Sampling goes on until each 95% interval is within this share of its time, or until `budget` is used up.
  std::optional<double> precision;
  /// The budget also bounds the search for the answer to a `Question`.
  base::Seconds budget{60};
};

struct Measurement {
  double seconds = 0;
  std::string throttling;          // This says why the device was slowed, if it was.
  std::optional<int64_t> counted;  // This counts the units done, if the command's output tells.
  double own_seconds = 0;          // The command measured this itself, if it has a clock of its own.
  double waited = 0;               // The command waited for a processor for this share of its time.
  std::string unresolved;          // This says why the command gives no time at all, if it does not.
};

struct Contender {
  /// Runs the command once with this {n}, which is 0 without counts.
  std::function<Measurement(int64_t)> run;
  /// Another build of the first contender's command sets this, and uses the same counts, also with "auto".
  bool shares_counts = false;
  bool has_own_clock = false;
};

/// A Question says whether to take more samples, given the share of the budget that is used and the series so
/// far. Those are of the first contender and its other builds, and only these are run again for it.
using Question = std::function<bool(const std::vector<report::Series>&, double)>;

/// Returns the rule by which a step with `max_slowdown` takes more samples. Its second series is the other
/// build's, if there is one. Without one, the time is made fit to be a later run's baseline.
Question question_of(double max_slowdown, bool has_other_build, std::optional<timing::Rival> baseline);

/// Runs each contender once untimed, and then repeatedly in alternating order, so that drift favours none.
/// With counts, a sample is the slope between a short and a long run, or, for a command with a clock of its
/// own, the long run's time for each unit.
std::vector<report::Series> measure(const std::vector<Contender>& contenders,
                                    const std::optional<Counts>& counts, const TimingPolicy& policy,
                                    const Question& is_open = {});

}  // namespace twinproof::ledger
