// These read zip archives and compressed files. Their errors leave it to the caller to name the file.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mapped_file.h"

struct zip;
struct zip_source;

namespace twinproof::compare {

/// A mapped file or a part of one, which stays mapped as long as `owner` lives.
struct MappedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;

  static MappedBytes of(const base::MappedFile& file) { return {file.bytes(), file.owner()}; }
};

class ZipArchive {
 public:
  /// Throws if the directory is damaged, has a name twice, or declares more than the file can hold.
  explicit ZipArchive(MappedBytes file);

  /// Returns the index of each member by its name. Folders are left out.
  const std::map<std::string, uint64_t>& members() const { return members_; }

  /// A stored member is used where it lies, and a compressed one is unpacked to a temporary file. Throws if
  /// its checksum is wrong.
  MappedBytes read(uint64_t index);

 private:
  MappedBytes file_;
  zip_source* source_ = nullptr;  // It belongs to `archive_`.
  std::shared_ptr<zip> archive_;
  std::map<std::string, uint64_t> members_;
  std::map<uint64_t, std::string_view> checked_;  // Many tensors may be views of one stored member.
};

/// Returns what a gzip, bzip2, xz or lzma file holds, or nothing if `bytes` are none of these. Throws if they
/// are damaged or unpack to more than `most` bytes.
std::optional<base::MappedFile> decompressed(std::string_view bytes, size_t most);

}  // namespace twinproof::compare
