#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace twinproof::video {

class PipeReader;
struct PipeGroup;

/// A ByteSource reads a file or a pipe from front to back. Many threads may read a regular file anywhere.
class ByteSource {
 public:
  /// "-" is standard input. None waits for the writer of a FIFO, so one process may open and feed several
  /// of them in any order.
  static std::vector<ByteSource> open_all(std::span<const std::string> paths);

  ByteSource(ByteSource&& other) noexcept;
  ~ByteSource();

  const std::string& name() const { return name_; }
  /// Only a regular file has one.
  std::optional<uint64_t> size() const { return size_; }
  uint64_t position() const { return position_; }

  /// Returns the next `count` bytes, or all that are left, without passing them. A later call ends the view.
  std::string_view peek(size_t count);

  /// Passes up to `count` bytes and returns how many there were. They are copied unless `to` is null.
  uint64_t read(std::byte* to, uint64_t count);

  /// Lets a pipe's writer get this far ahead of us.
  void allow_ahead(uint64_t bytes);

  // These work only on regular files.
  void seek(uint64_t position) { position_ = position; }
  void read_at(uint64_t position, std::span<std::byte> to) const;

 private:
  ByteSource(const std::string& path, base::Descriptor file, std::shared_ptr<PipeGroup> group);

  std::string name_;
  base::Descriptor file_;  // Only one of these two is set.
  std::unique_ptr<PipeReader> pipe_;
  std::optional<uint64_t> size_;
  uint64_t position_ = 0;
  std::string peeked_;  // These bytes were taken from a pipe, but not yet passed.
};

}  // namespace twinproof::video
