// Running a hipDNN graph on the reference engines, which give the same bits on every device.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinproof/error.h"
#include "twinproof/tensor.h"

namespace twinproof {

struct GraphTensor {
  int64_t uid = 0;
  std::string name;
  ElementType type = ElementType::kFp32;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  /// The length of its memory, which ends with the last element.
  size_t bytes = 0;
};

class TWINPROOF_API Graph {
 public:
  /// Takes hipDNN's JSON. Throws Error if that is no valid graph, or one that the references cannot run.
  explicit Graph(std::string_view json);

  /// The inputs whose values the graph does not hold itself, by ascending uid.
  [[nodiscard]] std::vector<GraphTensor> inputs() const;
  [[nodiscard]] std::vector<GraphTensor> outputs() const;

 private:
  friend class Engine;
  struct State;
  std::shared_ptr<const State> state_;
};

/// One thread at a time may use an engine.
class TWINPROOF_API Engine {
 public:
  /// Throws Error if the device or its module is absent.
  explicit Engine(const DeviceRef& device = {});

  /// The tensors are given by uid, in the memory of `where`, which is the host or the engine's own device.
  /// The outputs are complete on return. Throws Error if a tensor is missing or has another length.
  void run(const Graph& graph, const std::map<int64_t, std::span<const std::byte>>& inputs,
           const std::map<int64_t, std::span<std::byte>>& outputs, const DeviceRef& where = {});

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace twinproof
