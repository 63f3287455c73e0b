#include "kernels/gpu/transfer.h"

#include <algorithm>
#include <cstring>

namespace twinproof::gpu {

std::unique_ptr<Stream> stream_after(Device& device, std::optional<void*> callers) {
  auto stream = device.make_stream();
  if (callers) {
    const auto written = device.make_event();
    device.borrow_stream(*callers)->record(*written);
    stream->wait_for(*written);
  } else {
    device.synchronize();
  }
  return stream;
}

void finish(Device& device, Stream& stream) {
  const auto done = device.make_event();
  stream.record(*done);
  done->wait();
}

bool reaches_all(const Stream& stream, std::span<const std::byte> bytes) {
  return bytes.empty() || (stream.reaches(&bytes.front()) && stream.reaches(&bytes.back()));
}

void Downloader::copy(Stream& stream, std::span<std::byte> to, const std::byte* from) {
  constexpr size_t kPiece = size_t{1} << 20;  // Pinning costs more by the byte than copying.
  if (!pinned_) pinned_ = device_.allocate_pinned(kPiece);
  for (size_t first = 0; first < to.size(); first += kPiece) {
    const size_t bytes = std::min(kPiece, to.size() - first);
    stream.download(pinned_.get(), from + first, bytes);
    finish(device_, stream);
    std::memcpy(&to[first], pinned_.get(), bytes);
  }
}

}  // namespace twinproof::gpu
