// This engine runs the GPU twins. Each frame in flight has a lane: pinned memory, a stream and the kernels'
// working memory. A frame is uploaded once for all metrics and only its sums come back, while other lanes
// read, upload or compute.
#include <fmt/format.h>

#include "devices/gpu_backends.h"
#include "kernels/gpu/copy_rows.h"
#include "kernels/gpu/processor.h"
#include "kernels/video/engine/engine.h"
#include "kernels/video/engine/pair_layout.h"

namespace twinproof::video {
namespace {

/// Pinning costs about 0.6 ms for each MB, so large frames get few lanes.
constexpr size_t kBytesBeingRead = size_t{48} << 20;
constexpr size_t kWidest = 12;
constexpr int kLag = 2;
/// A pair up to this size takes less time on the device than its launches take on the host. It gets more
/// lanes, each of which has one block for good and so can replay its launches.
constexpr size_t kSmallPairBytes = size_t{5} << 20;
constexpr int kLagOfSmallPairs = 6;
/// Recording costs as much as a few frames do.
constexpr int kUsesBeforeRecording = 2;

constexpr size_t kFaultBytes = kPlanes * sizeof(uint32_t);

class DeviceEngine final : public Engine {
 public:
  DeviceEngine(const Job& job, const gpu::Module& module, std::unique_ptr<gpu::Device> device,
               const EngineLimits& limits)
      : job_(job),
        module_(module),
        packed_(job, 1),
        aligned_(job, gpu::kAlignment),
        width_(static_cast<int>(std::min<size_t>(
            std::clamp<size_t>(kBytesBeingRead / (packed_.bytes() + 1), 2, kWidest), limits.threads))),
        is_small_(packed_.bytes() <= kSmallPairBytes),
        lag_(is_small_ ? kLagOfSmallPairs : kLag),
        threads_(limits.threads),
        device_(std::move(device)),
        lanes_(limits.slots(width_ + lag_ + (is_small_ ? job.history() : 0))) {
    while (std::ssize(blocks_) < limits.slots(width_ + lag_ + job.history()))
      blocks_.push_back(device_->allocate(aligned_.bytes()));
    for (Lane& lane : lanes_) {
      lane.pinned =
          device_->allocate_pinned(packed_.bytes() + numeric::round_up<size_t>(sum_bytes(), gpu::kAlignment));
      lane.sums = device_->allocate(sum_bytes());
      for (const Task& task : job.tasks())
        lane.kernels.push_back(make_device_kernel(module, task.name, *task.metric, *device_));
      lane.uploaded = device_->make_event();
      lane.done = device_->make_event();
      lane.stream = device_->make_stream();
    }
  }

  DeviceEngine(const DeviceEngine&) = delete;
  DeviceEngine& operator=(const DeviceEngine&) = delete;

  /// After an error, work may still be queued; none of it may outlive any lane's memory.
  ~DeviceEngine() override {
    for (Lane& lane : lanes_) lane.stream.reset();
  }

  int width() const override { return width_; }
  int lag() const override { return lag_; }
  int64_t uploads() const override { return uploads_; }
  PairTargets targets(int64_t frame) override {
    return packed_.targets(slot_of(lanes_, frame).pinned.get(), frame);
  }

  void copy_from_device(int64_t frame, size_t side, const LentPicture& lent) override {
    if (!faults_) {
      faults_on_host_ = device_->allocate_pinned(kFaultBytes);
      written_ = device_->make_event();
      faults_ = device_->allocate(kFaultBytes);
    }
    const Format& format = job_.format();
    const uint32_t above_depth = format.depth == 8 ? 0 : (0xFFFFU << format.depth & 0xFFFFU) * 0x10001U;
    const PlaneTargets to = aligned_.targets(slot_of(blocks_, frame).get(), frame)[side];
    Lane& lane = slot_of(lanes_, frame);
    gpu::Stream& stream = *lane.stream;
    if (lent.stream) {
      device_->borrow_stream(*lent.stream)->record(*written_);
      stream.wait_for(*written_);
    }
    stream.zero(faults_.get(), kFaultBytes);
    std::exception_ptr error;  // It waits until the earlier planes are no longer being read.
    try {
      for (int plane = 0; plane < kPlanes; ++plane) {
        if (to[plane] == nullptr) continue;
        const Plane& from = lent.picture[plane];
        copy_rows_(stream, {from.row<std::byte>(0), from.pitch, to[plane], aligned_.pitch(plane),
                            static_cast<int>(format.row_bytes(plane)), from.size.height, above_depth,
                            static_cast<uint32_t*>(faults_.get()) + plane});
      }
    } catch (const Error&) {
      error = std::current_exception();
    }
    stream.download(faults_on_host_.get(), faults_.get(), kFaultBytes);
    stream.record(*lane.uploaded);
    lane.uploaded->wait();
    if (error) std::rethrow_exception(error);
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (static_cast<const uint32_t*>(faults_on_host_.get())[plane] != 0)
        throw Error(above_the_depth(plane, "a sample", format.depth));
    }
  }

  std::optional<DeviceDecoding> decoding() const override {
    return DeviceDecoding{.device = device_,
                          .unpack = module_.library().function<decltype(unpack)>("twinproof_video_unpack"),
                          .threads = threads_};
  }

  void take_decoded(int64_t frame, size_t side, const Input::Frame& decoded) override {
    Lane& lane = slot_of(lanes_, frame);
    lane.decoded[side] = decoded.owner;
    const PlaneTargets to = aligned_.targets(slot_of(blocks_, frame).get(), frame)[side];
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (to[plane] == nullptr) continue;
      const Plane& from = decoded.picture[plane];
      copy_rows_(*lane.stream, {from.row<std::byte>(0), from.pitch, to[plane], aligned_.pitch(plane),
                                static_cast<int>(job_.format().row_bytes(plane)), from.size.height});
    }
  }

  void start(int64_t frame, Sides on_device) override {
    Lane& lane = slot_of(lanes_, frame);
    gpu::Stream& stream = *lane.stream;
    upload(frame, on_device, stream);
    stream.record(*lane.uploaded);
    for (int ago = 1; ago <= std::min<int64_t>(job_.history(), frame); ++ago)
      stream.wait_for(*slot_of(lanes_, frame - ago).uploaded);

    const auto computes = [&](const Task& task) { return job_.computes(task, frame); };
    const bool is_usual = is_small_ && std::ranges::all_of(job_.tasks(), computes);
    if (is_usual && lane.uses++ == kUsesBeforeRecording)
      lane.recording = stream.keep([&] { compute(frame, lane); });
    if (is_usual && lane.recording) {
      lane.recording->replay();
    } else {
      compute(frame, lane);
    }
    stream.record(*lane.done);
  }

  std::span<const Sum> finish(int64_t frame) override {
    Lane& lane = slot_of(lanes_, frame);
    lane.done->wait();
    return {sums_on_host(lane), job_.sum_count()};
  }

 private:
  struct Lane {
    gpu::Memory pinned;  // It holds the planes, and then the sums.
    gpu::Memory sums;
    std::vector<std::unique_ptr<DeviceKernel>> kernels;
    std::unique_ptr<gpu::Event> uploaded;
    std::unique_ptr<gpu::Event> done;
    std::array<std::shared_ptr<const void>, 2> decoded;  // These own what the stream may still be copying.
    int64_t uses = 0;
    std::unique_ptr<gpu::Recording> recording;
    std::unique_ptr<gpu::Stream> stream;
  };

  size_t sum_bytes() const { return job_.sum_count() * sizeof(Sum); }
  Sum* sums_on_host(const Lane& lane) const {
    return static_cast<Sum*>(lane.pinned.get()) + packed_.bytes() / sizeof(Sum);
  }

  void compute(int64_t frame, Lane& lane) {
    gpu::Stream& stream = *lane.stream;
    stream.zero(lane.sums.get(), sum_bytes());
    const Frames frames = aligned_.frames(frame, [&](int64_t n) { return slot_of(blocks_, n).get(); });
    for (size_t i = 0; i < lane.kernels.size(); ++i) {
      const Task& task = job_.tasks()[i];
      if (job_.computes(task, frame))
        lane.kernels[i]->enqueue(stream, frames, static_cast<Sum*>(lane.sums.get()) + task.first_sum);
    }
    if (sum_bytes() == 0) return;
    if (!is_small_) return stream.download(sums_on_host(lane), lane.sums.get(), sum_bytes());
    // A kernel that writes the pinned memory costs less than handing over to the copy engine does.
    copy_rows_(stream, {.from = static_cast<std::byte*>(lane.sums.get()),
                        .to = reinterpret_cast<std::byte*>(sums_on_host(lane)),
                        .row_bytes = static_cast<int>(sum_bytes()),
                        .rows = 1});
  }

  void upload(int64_t frame, Sides on_device, gpu::Stream& stream) {
    const PairTargets from = targets(frame);
    // Where no row is padded, one copy moves the whole pair.
    const bool is_whole = packed_ == aligned_ && on_device == Sides{} && job_.planes(frame) == job_.planes(0);
    if (is_whole && packed_.bytes() > 0) {
      stream.upload(slot_of(blocks_, frame).get(), packed_.bytes(), slot_of(lanes_, frame).pinned.get(),
                    packed_.bytes(), 1);
    }
    const PairTargets to = aligned_.targets(slot_of(blocks_, frame).get(), frame);
    for (size_t side = 0; side < 2; ++side) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        if (on_device[side] || from[side][plane] == nullptr) continue;
        ++uploads_;
        if (is_whole) continue;
        stream.upload(to[side][plane], aligned_.pitch(plane), from[side][plane], packed_.pitch(plane),
                      job_.format().plane_size(plane).height);
      }
    }
  }

  const Job& job_;
  gpu::Module module_;
  PairLayout packed_;
  PairLayout aligned_;
  decltype(gpu::copy_rows)* copy_rows_ =
      module_.library().function<decltype(gpu::copy_rows)>("twinproof_copy_rows");
  int width_;
  bool is_small_;
  int lag_;
  int threads_;
  int64_t uploads_ = 0;
  std::shared_ptr<gpu::Device> device_;
  std::vector<gpu::Memory> blocks_;
  gpu::Memory faults_;  // copy_from_device counts each plane's faulty samples here.
  gpu::Memory faults_on_host_;
  std::unique_ptr<gpu::Event> written_;
  std::vector<Lane> lanes_;
};

}  // namespace

std::unique_ptr<DeviceKernel> make_device_kernel(const gpu::Module& module, std::string_view name,
                                                 const Metric& metric, gpu::Device& device) {
  const auto find =
      module.library().function<bool(const char*, DeviceKernelFactory*)>("twinproof_video_kernel");
  const std::span<const std::byte> settings = metric.settings_bytes();
  DeviceKernelFactory factory;
  if (!find(std::string(name).c_str(), &factory) || factory.settings_bytes != settings.size())
    throw Error(fmt::format("the GPU module does not match this program's {}; build both together", name));
  return factory.make(settings.data(), device);
}

std::unique_ptr<Engine> make_device_engine(const Job& job, const gpu::Module& module,
                                           std::unique_ptr<gpu::Device> device, const EngineLimits& limits) {
  return std::make_unique<DeviceEngine>(job, module, std::move(device), limits);
}

OpenBackend open_backend(const DeviceRef& wanted) {
  const std::string& backend = wanted.backend;
  if ((wanted.index != 0 || wanted.stream) && !devices::is_gpu_backend(backend))
    throw Error("a device's index or stream needs a GPU backend, such as cuda, and not " + backend);
  for (const std::string_view gpu : devices::kGpuBackends) {
    if (backend != gpu && backend != "auto") continue;
    try {
      const gpu::Module module = gpu::Module::find(gpu);
      // Our SIMD twins serve a processor better than the GPU kernels do.
      if (backend == "auto" && gpu::is_a_processor(module)) continue;
      return {std::string(gpu), module, module.open_device(wanted.index)};
    } catch (const Error& error) {
      if (backend == "auto") continue;
      throw Error(fmt::format("the {} backend is not available: {}", backend, error.what()));
    }
  }
  return {backend == "reference" ? backend : "cpu"};
}

ChosenEngine make_engine(OpenBackend backend, const Job& job, const EngineLimits& limits) {
  if (!backend.module) {
    const HostPath path = backend.name == "reference" ? HostPath::kReference : HostPath::kSimd;
    return {backend.name, make_host_engine(job, path, limits)};
  }
  const bool is_a_processor = gpu::is_a_processor(*backend.module, backend.device->index());
  return {backend.name, make_device_engine(job, *backend.module, std::move(backend.device), limits),
          is_a_processor};
}

}  // namespace twinproof::video
