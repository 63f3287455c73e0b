// What a proof found, as plain values.
#pragma once

#include "kit/prove/workshop.h"
#include "kit/report/results.h"

namespace twinproof::proof {

constexpr const char* kGivenProbe = "given values";
constexpr const char* kTimedProbe = "timed calls";

struct Account {
  compare::Comparison comparison;
  std::vector<std::string> probes;
  int calls = 0;
  /// The largest error that rounding explains in a result, as a share of its typical value.
  double explained_share = 0;
  /// The probe that failed, the words that complete "with …", and its arguments.
  std::string failed_probe;
  std::string failed_with;
  Values failing_arguments;
  std::string inputs_hash;
  std::string results_hash;
  std::optional<report::StepResult> timing;

  /// Returns the verdict and its reasons, with the way to replay a failure.
  std::string text(uint64_t seed) const;
};

}  // namespace twinproof::proof
