// What a time is judged against, and when enough samples have been taken to judge it. It runs nothing itself.
#pragma once

#include <optional>
#include <string>

#include "report/results.h"
#include "retest/timing.h"

namespace twinproof::retest {

/// The time of another build or of a baseline.
struct Rival {
  report::Series series;
  bool is_interleaved = false;
  /// Why its time may be longer than like for like, which rules out "faster" and a PASS.
  std::string flatters;
  /// Why our time may be, which rules out "slower" and a FAIL.
  std::string handicaps;
};

struct Judgement {
  enum class Limit : uint8_t { kUndecided, kKept, kBroken };

  report::Change change;
  Limit limit = Limit::kUndecided;
  /// What is known about the limit, and what to do if it is undecided. Empty if it is kept.
  std::string account;
  /// Whether more samples of ours would be of no use.
  bool is_settled = false;
};

/// With `max_slowdown`, the interval is that of a sequential test, and holds wherever sampling stops.
Judgement judge(const report::Series& ours, const Rival& rival, std::optional<double> max_slowdown = {});

/// The rule by which a step with `max_slowdown` samples on. The second series that it is given is the other
/// build's, if there is one. Without one, the time may be a later run's baseline, and is made fit for that.
Question question_of(double max_slowdown, bool has_other_build, std::optional<Rival> baseline);

}  // namespace twinproof::retest
