// An Engine runs a Job's kernels on one backend, several frames at a time, in memory allocated at its start.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "kernels/gpu/module.h"
#include "kernels/video/clips/clip_pair.h"
#include "kernels/video/core/samples.h"
#include "kernels/video/engine/job.h"
#include "twinproof/device_ref.h"

namespace twinproof::video {

/// Sides has one flag for the reference and one for the distorted clip.
using Sides = std::array<bool, 2>;

/// For each frame the caller fills `targets`, calls `start`, and later `finish`. It may begin frame n once
/// it is done with the sums of frame n − width() − lag().
class Engine {
 public:
  virtual ~Engine() = default;

  /// The host may work on this many frames at once.
  virtual int width() const = 0;
  /// This many further frames should be started before one is finished, so that a device never idles.
  virtual int lag() const = 0;

  virtual PairTargets targets(int64_t frame) = 0;
  /// Copies one side's planes from device memory, in place of filling its targets, and is done with them on
  /// return. Throws if a sample is above the depth.
  virtual void copy_from_device(int64_t /*frame*/, size_t /*side*/, const LentPicture& /*lent*/) {
    throw Error("it is in device memory, but the backend is no GPU; name one, such as cuda");
  }
  /// Returns what a clip needs in order to be decoded on the device, or nothing if it cannot be.
  virtual std::optional<DeviceDecoding> decoding() const { return std::nullopt; }
  /// Takes one side's planes from such a clip, in place of filling its targets.
  virtual void take_decoded(int64_t /*frame*/, size_t /*side*/, const Input::Frame& /*decoded*/) {}
  /// Frames start in order. `on_device` marks the sides that came through one of those two.
  virtual void start(int64_t frame, Sides on_device) = 0;
  /// Returns the frame's sums. Any thread may call it.
  virtual std::span<const Sum> finish(int64_t frame) = 0;

  /// Counts the planes that have been sent to a device so far.
  virtual int64_t uploads() const { return 0; }
};

/// These bounds keep an engine from allocating what it will not use.
struct EngineLimits {
  int threads = 1;
  std::optional<int64_t> frames;

  /// Returns `wanted` slots of a ring, or fewer for a short clip. There is one for the frame after the last,
  /// which a pipe delivers if the other input ends first.
  int slots(int wanted) const {
    return static_cast<int>(std::clamp<int64_t>(frames.value_or(wanted) + 1, 1, wanted));
  }
};

enum class HostPath : uint8_t { kReference, kSimd };

/// Makes the GPU twin of the metric with this `name`, from `module`.
std::unique_ptr<DeviceKernel> make_device_kernel(const gpu::Module& module, std::string_view name,
                                                 const Metric& metric, gpu::Device& device);

/// A ChosenEngine is an engine with the name of its backend, which is never "auto".
struct ChosenEngine {
  std::string backend;
  std::unique_ptr<Engine> engine;
  bool needs_the_workers = false;  // Only the calling thread may then drive it; see kernels/gpu/processor.h.
};

/// On the host, it has only its name.
struct OpenBackend {
  std::string name;
  std::optional<gpu::Module> module;
  std::unique_ptr<gpu::Device> device;
};

/// "auto" is the first GPU that works, or else the CPU. A named backend never falls back: it throws.
OpenBackend open_backend(const DeviceRef& wanted);
ChosenEngine make_engine(OpenBackend backend, const Job& job, const EngineLimits& limits);

/// The job must outlive the engine.
std::unique_ptr<Engine> make_host_engine(const Job& job, HostPath path, const EngineLimits& limits);
std::unique_ptr<Engine> make_device_engine(const Job& job, const gpu::Module& module,
                                           std::unique_ptr<gpu::Device> device, const EngineLimits& limits);

using TakeSums = std::function<void(int64_t frame, std::span<const Sum> sums)>;

/// Runs every pair of `clips` through `engine`, on the calling task arena, and returns their number. `take`
/// gets each frame's sums in frame order. If several frames have errors, the earliest one's is thrown.
int64_t run_pipeline(ClipPair& clips, Engine& engine, const TakeSums& take);

}  // namespace twinproof::video
