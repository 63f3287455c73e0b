// The Prover runs the probes in turn, until one finds the twin wrong. It takes values from value_probes.h and
// layouts from layouts.h, has an Oracle judge each call, and asks experiments.h for the cause of a failure.
#pragma once

#include "kit/prove/oracle.h"

namespace twinproof::proof {

constexpr auto kProbeNames =
    std::to_array<std::string_view>({"new values", "small values", "large values", "offsets", "zeros", "ties",
                                     "outliers", "repeats", "guards", "layouts", "alignment"});
constexpr const char* kGivenProbe = "given values";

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

  /// Returns the verdict and its reasons, with the way to replay a failure.
  std::string text(uint64_t seed) const;
};

/// Throws Error if nothing could be judged. The comparison's warnings say what was left out.
Account prove(Subject& subject, const passes::Places& places, std::span<const Argument> arguments,
              const ProofOptions& options);

}  // namespace twinproof::proof
