#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/dnn/ops/array.h"
#include "kernels/gpu/device.h"

namespace twinproof::dnn {

/// A graph's steps, with all the memory that they need. They run in order, and nothing is allocated
/// meanwhile.
class Program {
 public:
  /// The memory of the engine that will run the steps. Each function throws Error if it fails.
  struct Machine {
    std::function<gpu::Memory(size_t bytes)> allocate;
    std::function<gpu::Memory(std::span<const std::byte>)> upload;
    std::function<void(std::span<std::byte> to, const std::byte* from)> download;
    /// A step of so many points keeps it busy, and a larger one only takes more memory.
    int64_t enough_points = INT64_MAX;
  };

  explicit Program(Machine machine) : machine_(std::move(machine)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  int64_t enough_points() const { return machine_.enough_points; }

  /// Packed and uninitialised. It must go before the Program does.
  Array array(const Dims& dims);
  Array filled(const Dims& dims, double value);
  Array scalar(double value) { return filled({}, value); }
  /// A vector that is known before any step runs. No step may write it.
  Array constant(const std::vector<double>& values);
  /// The constant whose element i is `value(i)`.
  Array tabulated(int64_t count, const std::function<double(int64_t)>& value);
  /// Reads the engine's memory, as it is before any step has run.
  std::vector<std::byte> copy_of(std::span<const std::byte> memory) const;

  /// Has `check` throw `message` unless the scalar `fault` is 0.
  void forbid(Array fault, std::string message);
  /// This is for the engine to call once the steps have run.
  void check() const;

  /// Throws if no Program takes that many.
  static void expect_steps(size_t count);
  void add(const Step& step);
  const std::vector<Step>& steps() const { return steps_; }

  /// Steps from `first` up to `end` whose points fall into so many equal rows, in order. A row of one step
  /// depends on no other row of any, so an engine may take a few rows through them all while those are
  /// cached.
  struct Stretch {
    size_t first;
    size_t end;
    int64_t rows;
  };
  /// The caller promises that the steps which `add_steps` adds are a Stretch over the rows of `matrices`.
  void row_by_row(const Array& matrices, const std::function<void()>& add_steps);
  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  Machine machine_;
  std::vector<gpu::Memory> owned_;
  std::multimap<int64_t, void*> unused_;  // by their elements
  std::vector<Step> steps_;
  std::vector<Stretch> stretches_;
  std::vector<std::pair<Array, std::string>> faults_;
};

}  // namespace twinproof::dnn
