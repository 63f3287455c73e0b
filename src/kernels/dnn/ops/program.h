#pragma once

#include <functional>
#include <map>
#include <vector>

#include "kernels/dnn/ops/array.h"
#include "kernels/gpu/device.h"

namespace twinproof::dnn {

/// A graph's steps, with all the memory that they need. They run in order, and nothing is allocated
/// meanwhile.
class Program {
 public:
  /// Gives uninitialised memory of the engine that will run the steps, or throws Error.
  using Allocator = std::function<gpu::Memory(size_t bytes)>;

  explicit Program(Allocator allocator) : allocator_(std::move(allocator)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Packed and uninitialised. It must go before the Program does.
  Array array(const Dims& dims);
  Array filled(const Dims& dims, double value);
  Array scalar(double value) { return filled({}, value); }

  /// Throws if no Program takes that many.
  static void expect_steps(size_t count);
  void add(const Step& step);
  const std::vector<Step>& steps() const { return steps_; }

 private:
  Allocator allocator_;
  std::vector<gpu::Memory> owned_;
  std::multimap<int64_t, void*> unused_;  // by their elements
  std::vector<Step> steps_;
};

}  // namespace twinproof::dnn
