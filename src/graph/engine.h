// What runs a graph: one of our references, or somebody's command.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "graph/graph.h"
#include "twinproof/device_ref.h"
#include "twinproof/error.h"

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

  /// The device that it computes on, without a stream.
  virtual DeviceRef device() const { return {}; }

  /// The tensors are in host memory. `inputs` has every input that is not baked, and `outputs` every output.
  /// Only an output's elements are written: its gaps keep their bytes. Throws Error if the engine took the
  /// graph and then failed. One thread at a time may call this.
  virtual Outcome run(const Graph& graph, const Inputs& inputs, const Outputs& outputs) = 0;

  /// As `run`, for tensors in the memory of `where`, which is the host or the engine's own device. Those on
  /// the device are used in place, after the work so far on the stream of `where`, or on every stream if it
  /// has none. The outputs are complete on return.
  Outcome run_at(const DeviceRef& where, const Graph& graph, const Inputs& inputs, const Outputs& outputs) {
    if (where.is_host()) return run(graph, inputs, outputs);
    if (const DeviceRef own = device(); where.backend != own.backend || where.index != own.index)
      throw Error("the tensors are on " + where.describe() + ", and the engine is on " + own.describe());
    return run_in_place(where, graph, inputs, outputs);
  }

 private:
  /// An engine that has a `device` overrides this.
  virtual Outcome run_in_place(const DeviceRef& /*where*/, const Graph& /*graph*/, const Inputs& /*inputs*/,
                               const Outputs& /*outputs*/) {
    return {"not supported: tensors in device memory"};
  }
};

}  // namespace twinproof::graph
