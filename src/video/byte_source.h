#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/files.h"

namespace twinproof::video {

/// A file or a pipe, read from front to back. A regular file can also be read anywhere, by many threads.
class ByteSource {
 public:
  /// "-" is standard input. Opening a FIFO does not wait for its writer; the first read does.
  explicit ByteSource(const std::string& path);

  const std::string& name() const { return name_; }
  /// Only a regular file has one.
  std::optional<uint64_t> size() const { return size_; }
  uint64_t position() const { return position_; }

  /// The next `count` bytes, or all that are left, without passing them. Valid until the next call.
  std::string_view peek(size_t count);

  /// Passes up to `count` bytes and returns how many there were. They are copied unless `to` is null.
  uint64_t read(std::byte* to, uint64_t count);

  // For regular files only.
  void seek(uint64_t position) { position_ = position; }
  void read_at(uint64_t position, std::span<std::byte> to) const;

 private:
  /// Fewer than `count` bytes only at the end.
  size_t read_pipe(void* to, size_t count);

  std::string name_;
  host::Descriptor file_;
  std::optional<uint64_t> size_;
  uint64_t position_ = 0;
  std::string peeked_;  // of a pipe: bytes taken from it but not yet passed
};

}  // namespace twinproof::video
