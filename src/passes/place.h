// A Place runs passes where the tensors are. The host's is here, and a device's is
// kernels/gpu/device_place.h.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>

#include "passes/inputs.h"
#include "passes/screen.h"

namespace twinproof::passes {

using Pass = std::variant<Vary, Fill, Census, Match, Gap, AddErrors, AddShifts, Spread, Weigh, Screen,
                          PackedScreen<ElementType::kFp32>, PackedScreen<ElementType::kFp16>,
                          PackedScreen<ElementType::kBf16>>;

/// A Place is for one thread at a time. On a device, its work comes in order on one stream.
class Place {
 public:
  virtual ~Place() = default;

  /// Starts a pass, whose memory must stay until the stream has passed it.
  virtual void start(const Pass& pass) = 0;
  /// Waits for the last pass, and returns the totals that it fills. They last until the next one starts.
  virtual const Totals& finish() = 0;
  const Totals& run(const Pass& pass) {
    start(pass);
    return finish();
  }

  /// The memory is uninitialised.
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  /// Returns the values of a tensor, packed, in the host's memory.
  virtual std::vector<std::byte> fetch(const TensorView& tensor) = 0;
  /// Waits for all work on the device, on any stream. Throws if some of it failed.
  virtual void synchronize() = 0;

  /// Returns the bytes with which another process can open memory that `allocate` gave. A place that cannot
  /// share its memory returns none.
  virtual std::string share(const std::shared_ptr<void>& /*memory*/) { return ""; }
  virtual std::shared_ptr<void> open_shared(const std::string& /*handle*/) { return nullptr; }
};

/// Returns the place of a device.
using Places = std::function<Place&(const DeviceRef&)>;

std::unique_ptr<Place> host_place();

/// Returns the pass that copies `from` to `to`, which has the same shape. Where `to` repeats an element along
/// an axis, with a stride of 0, only the first index is copied.
Vary copying(TensorView from, TensorView to, const Change& change = {});

/// Returns the pass that gives every element of `to` the low bits of `code`.
Fill filling(const TensorView& to, uint64_t code);

}  // namespace twinproof::passes
