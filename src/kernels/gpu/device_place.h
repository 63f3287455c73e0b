#pragma once

#include <optional>

#include "kernels/gpu/module.h"
#include "kernels/gpu/passes.h"
#include "kernels/gpu/transfer.h"

namespace twinproof::gpu {

/// Runs passes on one device, on the stream that was last chosen.
class DevicePlace final : public passes::Place {
 public:
  /// Throws if the backend's module or the device is absent.
  DevicePlace(const std::string& backend, int index);

  /// `stream` is as in DeviceRef. Without one, this waits for the whole device and uses a stream of its own.
  void use(std::optional<void*> stream);
  /// Passes need the device's own binary64; `fetch` of a tensor without gaps does not.
  bool can_run_passes() const { return device_->has_double(); }
  bool reaches(std::span<const std::byte> bytes) const { return reaches_all(*stream_, bytes); }

  void start(const passes::Pass& pass) override;
  const passes::Totals& finish() override;
  std::shared_ptr<void> allocate(size_t bytes) override {
    return device_->allocate(std::max<size_t>(bytes, 1));
  }
  std::vector<std::byte> fetch(const TensorView& tensor) override;
  void synchronize() override;
  std::string share(const Memory& memory) override { return device_->share(memory); }
  Memory open_shared(const std::string& handle) override { return device_->open_shared(handle); }

  /// Waits for the whole device, or on SYCL for this place's own stream and for the caller's.
  void wait_for_all(std::optional<void*> stream);

  const Module& module() const { return module_; }
  Device& device() const { return *device_; }
  Stream& own_stream() const { return *own_stream_; }
  /// Returns a few hundred bytes of pinned memory, which no pass uses.
  void* pinned_scratch() const { return static_cast<passes::Totals*>(pinned_totals_.get()) + 1; }

 private:
  void wait();

  Module module_;
  decltype(enqueue_pass)* enqueue_;
  std::unique_ptr<Device> device_;
  Memory totals_;
  Memory pinned_totals_;
  Memory gathered_;
  Downloader downloader_;
  std::unique_ptr<Event> done_;
  std::unique_ptr<Stream> own_stream_;
  std::unique_ptr<Stream> borrowed_stream_;
  Stream* stream_;
};

}  // namespace twinproof::gpu
