// What runs a graph: one of our references, or somebody's command.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "graph/graph.h"

namespace twinproof::graph {

/// Tensors as their .bin files hold them, each of exactly Tensor::file_bytes().
using Inputs = std::map<Uid, std::span<const std::byte>>;
using Outputs = std::map<Uid, std::span<std::byte>>;

class Engine {
 public:
  struct Outcome {
    /// Why the engine does not take this graph; empty if it ran.
    std::string refusal;
    /// The time of the arithmetic, without allocation and transfers where the engine can tell them apart.
    double seconds = 0;
  };

  virtual ~Engine() = default;

  /// What it runs on, such as "AVX2" or a card's name.
  virtual std::string hardware() const = 0;

  /// `inputs` has every input that is not baked, and `outputs` every output. Only an output's elements are
  /// written: its gaps keep their bytes. Throws Error if the engine took the graph and then failed. One
  /// thread at a time may call this.
  virtual Outcome run(const Graph& graph, const Inputs& inputs, const Outputs& outputs) = 0;
};

}  // namespace twinproof::graph
