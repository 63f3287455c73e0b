#include "kernels/parity/guarded_device.h"

#include <fmt/format.h>

#include <cstring>

namespace twinproof::parity {
namespace {

constexpr size_t kBand = 4096;
static_assert(kBand % gpu::kAlignment == 0);

}  // namespace

gpu::Memory GuardedDevice::copy_of(const void* table, size_t bytes) {
  std::vector<std::byte> image(bytes + 2 * kBand, poison_);
  if (table != nullptr) std::memcpy(image.data() + kBand, table, bytes);
  gpu::Memory memory = device_.copy_of(image.data(), image.size());
  buffers_.push_back({memory, bytes});
  return {memory, static_cast<std::byte*>(memory.get()) + kBand};
}

std::optional<std::string> GuardedDevice::damage(gpu::Stream& stream) {
  const gpu::Memory pinned = device_.allocate_pinned(buffers_.size() * 2 * kBand);
  auto* const bands = static_cast<std::byte*>(pinned.get());
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const auto* start = static_cast<const std::byte*>(buffers_[i].with_bands.get());
    stream.download(bands + 2 * i * kBand, start, kBand);
    stream.download(bands + (2 * i + 1) * kBand, start + kBand + buffers_[i].bytes, kBand);
  }
  const auto done = device_.make_event();
  stream.record(*done);
  done->wait();
  for (size_t at = 0; at < buffers_.size() * 2 * kBand; ++at) {
    if (bands[at] == poison_) continue;
    const size_t bytes = buffers_[at / (2 * kBand)].bytes;
    const auto offset =
        static_cast<ptrdiff_t>(at % kBand) +
        (at / kBand % 2 == 0 ? -static_cast<ptrdiff_t>(kBand) : static_cast<ptrdiff_t>(bytes));
    return fmt::format("a kernel wrote to byte {} of a buffer of {} bytes", offset, bytes);
  }
  return std::nullopt;
}

}  // namespace twinproof::parity
