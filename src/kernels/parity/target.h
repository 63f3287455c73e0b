// Running one case, of a metric or of an operation, on one backend.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "devices/discovery.h"
#include "kernels/gpu/module.h"
#include "kernels/parity/cases.h"
#include "kernels/parity/graph_cases.h"

namespace twinproof::parity {

/// A case made ready. Its metric's kernel sums two frames in turn, so that what the first leaves behind can
/// spoil the second.
struct PreparedCase {
  static constexpr int kSummedFrames = 2;

  PreparedCase(const video::MetricInfo& info, const Case& from);

  std::string_view name;
  video::Format format;
  std::unique_ptr<video::Metric> metric;
  size_t sums_per_frame;
  /// The history, then the summed ones; without the planes that the metric does not need.
  std::vector<FramePair> frames;
};

/// The sums of a case's frames, one after the other.
using Sums = std::vector<video::Sum>;

Sums reference_sums(const PreparedCase& prepared);

/// Where twins run: one instruction set of this processor, or one device. Copies share the device.
class Target {
 public:
  /// Throws for an unknown name. One that cannot run here is `absent`. A GPU backend opens `card`, or else
  /// its runtime's first device.
  explicit Target(const std::string& name, const std::optional<devices::Device>& card = {});

  /// Throws unless there is a backend of this name.
  static void check_name(const std::string& name);

  /// Every instruction set that the SIMD twins are built for, as "cpu-avx2" and so on; then the GPU backends.
  /// Beside these there are "cpu", the widest set, and the test modules "emulated32" and "emulated64".
  static std::vector<std::string> usual_names();

  const std::string& name() const { return name_; }
  /// Such as "no device: …"; empty if it can run.
  const std::string& absent() const { return absent_; }
  /// The instruction set or the device.
  const std::string& hardware() const { return hardware_; }

  /// Makes the SIMD twins of the whole process use this backend's instruction set.
  void select() const;

  /// Any thread may call this. On a device, even repeats have poisoned and guarded memory, and odd ones have
  /// it bare, so that a sanitizer can see its ends. Throws for a fault of the device or a damaged guard.
  Sums sums(const PreparedCase& prepared, int repeat) const;
  TensorFiles outputs(const GraphCase& one, std::byte poison, int repeat) const;

  /// If so, only the main thread may call those two; see kernels/gpu/processor.h.
  bool needs_the_workers() const;

  /// The operations need it; the metrics do not.
  bool has_double() const { return !device_ || device_->has_double(); }

 private:
  void open_module(const std::optional<devices::Device>& card);
  template <class Work>
  auto on_device(int repeat, Work work) const;

  std::string name_;
  std::string absent_;
  std::string hardware_;
  uint32_t cpumask_ = 0;
  std::shared_ptr<gpu::Module> module_;
  std::shared_ptr<gpu::Device> device_;
};

}  // namespace twinproof::parity
