// What a tree holds, a line for each test.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bundle/tree.h"

namespace twinproof::bundle {

struct Summary {
  /// "golden", "inputs", "graph-only", "not-pulled", "incomplete", "rejection" or "ERROR".
  std::string data;
  /// Such as "ConvolutionFwd+Pointwise".
  std::string nodes;
  /// Why it does not load.
  std::string error;
  /// The pointer that names missing files.
  std::filesystem::path to_pull;
};

/// Loads each test, on all cores.
std::vector<Summary> summarise(const std::vector<Test>& tests);

}  // namespace twinproof::bundle
