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
constexpr int kLag = 2;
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
            std::clamp<size_t>(kBytesBeingRead / (packed_.bytes() + 1), 2, 8), limits.threads))),
        device_(std::move(device)),
        lanes_(limits.slots(width_ + kLag)) {
    while (std::ssize(blocks_) < limits.slots(width_ + kLag + job.history()))
      blocks_.push_back(device_->allocate(aligned_.bytes()));
    for (Lane& lane : lanes_) {
      lane.pinned = device_->allocate_pinned(packed_.bytes() + sum_bytes());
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
  int lag() const override { return kLag; }
  int64_t uploads() const override { return uploads_; }
  PairTargets targets(int64_t frame) override {
    return packed_.targets(slot_of(lanes_, frame).pinned.get(), frame);
  }

  void copy_from_device(int64_t frame, size_t side, const LentPicture& lent) override {
    const auto copy_rows = module_.library().function<decltype(gpu::copy_rows)>("twinproof_copy_rows");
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
        copy_rows(stream, {from.row<std::byte>(0), from.pitch, to[plane], aligned_.pitch(plane),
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

  void start(int64_t frame, Sides on_device) override {
    Lane& lane = slot_of(lanes_, frame);
    gpu::Stream& stream = *lane.stream;
    upload(frame, on_device, stream);
    stream.record(*lane.uploaded);
    for (int ago = 1; ago <= std::min<int64_t>(job_.history(), frame); ++ago)
      stream.wait_for(*slot_of(lanes_, frame - ago).uploaded);

    stream.zero(lane.sums.get(), sum_bytes());
    const Frames frames = aligned_.frames(frame, [&](int64_t n) { return slot_of(blocks_, n).get(); });
    for (size_t i = 0; i < lane.kernels.size(); ++i) {
      const Task& task = job_.tasks()[i];
      if (job_.computes(task, frame))
        lane.kernels[i]->enqueue(stream, frames, static_cast<Sum*>(lane.sums.get()) + task.first_sum);
    }
    stream.download(sums_on_host(lane), lane.sums.get(), sum_bytes());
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
    std::unique_ptr<gpu::Stream> stream;
  };

  size_t sum_bytes() const { return job_.sum_count() * sizeof(Sum); }
  Sum* sums_on_host(const Lane& lane) const {
    return static_cast<Sum*>(lane.pinned.get()) + packed_.bytes() / sizeof(Sum);
  }

  void upload(int64_t frame, Sides on_device, gpu::Stream& stream) {
    const PairTargets from = targets(frame);
    const PairTargets to = aligned_.targets(slot_of(blocks_, frame).get(), frame);
    for (size_t side = 0; side < 2; ++side) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        if (on_device[side] || from[side][plane] == nullptr) continue;
        ++uploads_;
        stream.upload(to[side][plane], aligned_.pitch(plane), from[side][plane], packed_.pitch(plane),
                      job_.format().plane_size(plane).height);
      }
    }
  }

  const Job& job_;
  gpu::Module module_;
  PairLayout packed_;
  PairLayout aligned_;
  int width_;
  int64_t uploads_ = 0;
  std::unique_ptr<gpu::Device> device_;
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

ChosenEngine choose_engine(const DeviceRef& wanted, const Job& job, const EngineLimits& limits) {
  const std::string& backend = wanted.backend;
  if ((wanted.index != 0 || wanted.stream) && !devices::is_gpu_backend(backend))
    throw Error("a device's index or stream needs a GPU backend, such as cuda, and not " + backend);
  for (const std::string_view gpu : devices::kGpuBackends) {
    if (backend != gpu && backend != "auto") continue;
    std::optional<gpu::Module> module;
    std::unique_ptr<gpu::Device> device;
    try {
      module = gpu::Module::find(gpu);
      // Our SIMD twins serve a processor better than the GPU kernels do.
      if (backend == "auto" && gpu::is_a_processor(*module)) continue;
      device = module->open_device(wanted.index);
    } catch (const Error& error) {
      if (backend == "auto") continue;
      throw Error(fmt::format("the {} backend is not available: {}", backend, error.what()));
    }
    return {std::string(gpu), make_device_engine(job, *module, std::move(device), limits),
            gpu::is_a_processor(*module, wanted.index)};
  }
  if (backend == "reference") return {backend, make_host_engine(job, HostPath::kReference, limits)};
  return {"cpu", make_host_engine(job, HostPath::kSimd, limits)};
}

}  // namespace twinproof::video
