// Random graphs, with inputs, for the DNN operations.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/engine.h"

namespace twinproof::parity {

/// The rows that the operations have in the matrix.
std::vector<std::string> operation_names();

/// Tensors as their .bin files hold them.
using TensorFiles = std::map<graph::Uid, std::vector<std::byte>>;

struct GraphCase {
  enum class Values : uint8_t {
    kMixed,   // half the cases are all fp64, which hides no bit; some have NaN, infinities and subnormals
    kFinite,  // fp64 without those, for an oracle that agrees only within a tolerance
  };

  /// The same for the same arguments on any machine. Early numbers are small.
  GraphCase(std::string_view operation, uint32_t seed, int number, Values values = Values::kMixed);

  /// Outputs start as `poison`. Throws if the engine refuses.
  TensorFiles run(graph::Engine& engine, std::byte poison = {}) const;

  std::string json;
  graph::Graph graph;
  TensorFiles inputs;
};

}  // namespace twinproof::parity
