#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace twinproof::base {

/// A MappedFile shows a file's pages as read-only bytes, which take no heap. Copies share them.
class MappedFile {
 public:
  /// A pipe is read to its end, into a temporary file.
  static MappedFile open(const std::filesystem::path& path);

  /// Keeps what `read` delivers, until it returns 0, in a temporary file that has no name.
  static MappedFile spool(const std::function<size_t(std::span<char>)>& read);

  std::string_view bytes() const { return {static_cast<const char*>(pages_.get()), size_}; }
  const std::shared_ptr<const void>& owner() const { return pages_; }

 private:
  MappedFile(int descriptor, size_t size, const std::filesystem::path& path);

  std::shared_ptr<const void> pages_;
  size_t size_;
};

}  // namespace twinproof::base
