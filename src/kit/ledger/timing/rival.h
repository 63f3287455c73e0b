// These judge a time against another, and say when enough samples have been taken. They run no command.
#pragma once

#include <optional>
#include <string>

#include "kit/ledger/timing/timing.h"
#include "kit/report/results.h"

namespace twinproof::ledger {

/// The time of another build or of a baseline.
struct Rival {
  report::Series series;
  bool is_interleaved = false;
  /// A reason why the rival's time may be unfairly long, which rules out "faster" and a PASS.
  std::string flatters;
  /// A reason why our time may be unfairly long, which rules out "slower" and a FAIL.
  std::string handicaps;
};

struct Judgement {
  enum class Limit : uint8_t { kUndecided, kKept, kBroken };

  report::Change change;
  Limit limit = Limit::kUndecided;
  /// Unless the limit is kept, this says what is known about it, and what to do if it is undecided.
  std::string account;
  /// This is true if more samples of ours would be of no use.
  bool is_settled = false;
};

/// With `max_slowdown`, the interval is a sequential one, and holds wherever sampling stops.
Judgement judge(const report::Series& ours, const Rival& rival, std::optional<double> max_slowdown = {});

/// Returns the rule by which a step with `max_slowdown` takes more samples. Its second series is the other
/// build's, if there is one. Without one, the time is made fit to be a later run's baseline.
Question question_of(double max_slowdown, bool has_other_build, std::optional<Rival> baseline);

}  // namespace twinproof::ledger
