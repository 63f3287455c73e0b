#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/gpu/device.h"

namespace twinproof::parity {

/// A device whose fresh memory is full of `poison`, with a band of it on both sides of every buffer. A kernel
/// that reads what nobody wrote then gives wrong sums, and one that writes outside a buffer leaves a mark.
class GuardedDevice final : public gpu::Device {
 public:
  GuardedDevice(gpu::Device& device, std::byte poison) : device_(device), poison_(poison) {}

  int index() const override { return device_.index(); }
  std::string name() const override { return device_.name(); }
  bool has_double() const override { return device_.has_double(); }
  gpu::Memory allocate(size_t bytes) override { return copy_of(nullptr, bytes); }
  gpu::Memory copy_of(const void* table, size_t bytes) override;
  gpu::Memory allocate_pinned(size_t bytes) override { return device_.allocate_pinned(bytes); }
  std::unique_ptr<gpu::Stream> make_stream() override { return device_.make_stream(); }
  std::unique_ptr<gpu::Stream> borrow_stream(void* native) override { return device_.borrow_stream(native); }
  std::unique_ptr<gpu::Event> make_event() override { return device_.make_event(); }
  void synchronize() override { device_.synchronize(); }
  size_t cache_bytes() const override { return device_.cache_bytes(); }

  /// The first damaged band, once the work on `stream` is done.
  std::optional<std::string> damage(gpu::Stream& stream);

 private:
  struct Buffer {
    gpu::Memory with_bands;
    size_t bytes;
  };

  gpu::Device& device_;
  std::byte poison_;
  std::vector<Buffer> buffers_;
};

}  // namespace twinproof::parity
