// An Engine runs a Job's kernels on one backend, several frames at a time, in memory allocated at its start.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>

#include "gpu/module.h"
#include "video/clip_pair.h"
#include "video/job.h"

namespace twinproof::video {

/// One flag for the reference and one for the distorted clip.
using Sides = std::array<bool, 2>;

/// For each frame the caller fills `targets`, calls `start`, and later `finish`. It may begin frame n once
/// it is done with the sums of frame n − width() − lag().
class Engine {
 public:
  virtual ~Engine() = default;

  /// Frames that the host may work on at once.
  virtual int width() const = 0;
  /// Further frames that should be started before one is finished, so that a device never idles.
  virtual int lag() const = 0;

  virtual PairTargets targets(int64_t frame) = 0;
  /// Instead of filling one side's targets: copies its planes from device memory, and is done with them on
  /// return. Throws if a sample is above the depth, or if the engine has no device.
  virtual void copy_from_device(int64_t frame, size_t side, const Picture& picture) = 0;
  /// Called in frame order. `on_device` marks the sides that came through `copy_from_device`.
  virtual void start(int64_t frame, Sides on_device) = 0;
  /// Called from any thread. Returns the frame's sums.
  virtual std::span<const Sum> finish(int64_t frame) = 0;

  /// The planes that have been sent to a device so far.
  virtual int64_t uploads() const { return 0; }
};

/// Bounds that keep an engine from allocating what it will not use.
struct EngineLimits {
  int threads = 1;
  std::optional<int64_t> frames;

  /// `wanted` slots of a ring, or fewer for a short clip. There is one for the frame after the last, which a
  /// pipe delivers if the other input ends first.
  int slots(int wanted) const {
    return static_cast<int>(std::clamp<int64_t>(frames.value_or(wanted) + 1, 1, wanted));
  }
};

enum class HostPath : uint8_t { kReference, kSimd };

/// The GPU twin of the metric with this `name`, from `module`.
std::unique_ptr<DeviceKernel> make_device_kernel(const gpu::Module& module, std::string_view name,
                                                 const Metric& metric, gpu::Device& device);

/// The job must outlive the engine.
std::unique_ptr<Engine> make_host_engine(const Job& job, HostPath path, const EngineLimits& limits);
std::unique_ptr<Engine> make_device_engine(const Job& job, const gpu::Module& module,
                                           std::unique_ptr<gpu::Device> device, const EngineLimits& limits);

}  // namespace twinproof::video
