// Runs one metric or operation on its cases, on several backends, and requires the bits of its reference.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/parity/target.h"

namespace twinproof::parity {

struct GateSettings {
  int cases = 200;
  uint32_t seed = 1;
  /// Runs of a twin on each case.
  int repeats = 2;
  /// In place of the generated cases.
  std::optional<Case> only;
  std::optional<int> only_graph;
  /// It is called before a target runs a batch of cases, and its result is held meanwhile. It may throw.
  std::function<std::shared_ptr<void>(const Target&)> take_turn = [](const Target&) { return nullptr; };
};

/// What one metric or operation did on one backend.
struct Cell {
  enum class Verdict : uint8_t { kProven, kFailed, kSkipped };

  Verdict verdict = Verdict::kSkipped;
  int cases = 0;
  int failed_cases = 0;
  /// Of a failure: what was wrong on the shrunk case, and the command that shows it again.
  std::string problem;
  std::string replay;
};

/// One cell for each backend. Throws if the metric has no usable gate.
std::vector<Cell> run_gate(const video::MetricInfo& info, const std::vector<Target>& backends,
                           const GateSettings& settings);

/// `operation` is one of operation_names(). A backend without fp64 is skipped.
std::vector<Cell> run_gate(std::string_view operation, const std::vector<Target>& backends,
                           const GateSettings& settings);

}  // namespace twinproof::parity
