// `bundle list` prints a summary of each test.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kit/bundle/tree/tree.h"

namespace twinproof::bundle {

struct Summary {
  /// The state is "golden", "inputs", "graph-only", "not-pulled", "incomplete", "rejection" or "ERROR".
  std::string data;
  /// The nodes read like "ConvolutionFwd+Pointwise".
  std::string nodes;
  /// This says why the test does not load.
  std::string error;
  /// This pointer names missing files.
  std::filesystem::path to_pull;
};

/// Loads each test, on all cores.
std::vector<Summary> summarise(const std::vector<Test>& tests);

}  // namespace twinproof::bundle
