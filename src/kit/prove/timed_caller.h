// One timed call, with what comes before and after it. It runs in the process of the function that it calls.
#pragma once

#include "devices/meter.h"
#include "kit/prove/workshop.h"

namespace twinproof::proof {

class TimedCaller {
 public:
  /// The workshop's passes must run on the meter's stream. `callee` is the twin or the reference.
  TimedCaller(const Workshop& workshop, devices::Meter& meter, Call::Callee callee, bool is_cold);

  /// Prepares the caches, makes the call, and returns the results as they were when it returned. They last
  /// until the next call. What the function holds is then put back as it was.
  const Results& call(const Values& arguments);

  const std::vector<Held>& held() const { return held_; }
  const Results& last() const { return kept_; }

 private:
  void keep(const Results& results);

  const Workshop& workshop_;
  devices::Meter& meter_;
  Call::Callee callee_;
  bool is_cold_;
  std::vector<Held> held_;
  /// Pairs of an array that a call may change, and a copy of it.
  std::vector<std::pair<TensorView, Array>> saved_;
  Results kept_;
};

}  // namespace twinproof::proof
