#include "kernels/gpu/device_place.h"

namespace twinproof::gpu {
namespace {

constexpr int64_t kGatheredBytes = int64_t{1} << 22;
constexpr size_t kScratchBytes = 256;

}  // namespace

DevicePlace::DevicePlace(const std::string& backend, int index)
    : module_(Module::find(backend)),
      enqueue_(module_.library().function<decltype(enqueue_pass)>("twinproof_enqueue_pass")),
      device_(module_.open_device(index)),
      totals_(device_->allocate(sizeof(passes::Totals))),
      pinned_totals_(device_->allocate_pinned(sizeof(passes::Totals) + kScratchBytes)),
      gathered_(device_->allocate(kGatheredBytes)),
      downloader_(*device_),
      done_(device_->make_event()),
      own_stream_(device_->make_stream()),
      stream_(own_stream_.get()) {}

void DevicePlace::use(std::optional<void*> stream) {
  if (!stream) device_->synchronize();
  borrowed_stream_ = stream ? device_->borrow_stream(*stream) : nullptr;
  stream_ = stream ? borrowed_stream_.get() : own_stream_.get();
}

void DevicePlace::start(const passes::Pass& pass) {
  if (!can_run_passes())
    throw Error(device_->name() + " has no binary64 arithmetic; copy the tensors to the host");
  const size_t bytes = std::visit([](const auto& one) { return passes::filled_bytes(one); }, pass);
  if (bytes > 0) stream_->zero(totals_.get(), bytes);
  enqueue_(*stream_, pass, static_cast<passes::Totals*>(totals_.get()));
  if (bytes > 0) stream_->download(pinned_totals_.get(), totals_.get(), bytes);
}

void DevicePlace::wait() {
  stream_->record(*done_);
  done_->wait();
}

const passes::Totals& DevicePlace::finish() {
  wait();
  return *static_cast<const passes::Totals*>(pinned_totals_.get());
}

void DevicePlace::synchronize() {
  device_->synchronize();
  if (module_.backend() == "sycl") wait();  // It cannot wait for a whole device.
}

void DevicePlace::wait_for_all(std::optional<void*> stream) {
  if (stream && module_.backend() == "sycl") {
    use(stream);
    wait();
  }
  use(std::nullopt);
  if (module_.backend() == "sycl") wait();
}

std::vector<std::byte> DevicePlace::fetch(const TensorView& tensor) {
  const int64_t bytes = passes::count_of(tensor.shape) * numeric::info_of(tensor.type).bytes;
  std::vector<std::byte> values(bytes);
  if (bytes == 0) return values;
  if (passes::Operand(tensor).is_packed()) {
    downloader_.copy(*stream_, values, static_cast<const std::byte*>(tensor.data));
    return values;
  }
  const Memory packed = bytes <= kGatheredBytes ? gathered_ : allocate(bytes);
  start(passes::copying(tensor, {packed.get(), tensor.type, tensor.shape}));
  downloader_.copy(*stream_, values, static_cast<const std::byte*>(packed.get()));
  return values;
}

}  // namespace twinproof::gpu
