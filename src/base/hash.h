#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace twinproof::base {

/// Returns XXH3's 128 bits as hexadecimal. It tells changed files apart; it is no defence against forgery.
std::string hash_text(std::string_view text);

/// Hashes the names, sizes and times of the files below a folder, or of those directly in it. It follows
/// links.
std::string hash_listing(const std::filesystem::path& folder, bool is_deep = true);

/// A file's version changes whenever the file does.
struct FileVersion {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  static FileVersion of(const struct stat& status);
  /// Returns nothing if there is no such file. Throws for any other failure, which is not the same as
  /// absence.
  static std::optional<FileVersion> of(const std::filesystem::path& file);

  friend bool operator==(const FileVersion&, const FileVersion&) = default;
};

/// kLegacyMd5 is dvc 2's, which turns CRLF into LF in each block that looks like text. Saved caches hold
/// these numbers.
enum class Hashing : uint8_t { kMd5 = 0, kLegacyMd5 = 1, kXxh3 = 2 };

/// Remembers the hash of each file for as long as its version stays the same. Any thread may call it. It only
/// saves reading: losing it does no harm, and nothing may be overwritten or deleted on its word.
class FileHashes {
 public:
  FileHashes() = default;
  /// Starts with what `save` has written to `file`.
  explicit FileHashes(std::filesystem::path file);

  /// Returns a file's XXH3, a folder's `hash_listing`, or "missing" for anything unreadable.
  std::string of(const std::filesystem::path& path);

  std::optional<std::string> known(const std::filesystem::path& file, const FileVersion& version,
                                   Hashing hashing);
  /// Returns and remembers the hash that `read` computes. Throws if the file changes meanwhile.
  std::string read_with(const std::filesystem::path& file, Hashing hashing,
                        const std::function<std::string()>& read);
  /// Remembers a hash that the caller knows, as of a file that it has just written.
  void note(const std::filesystem::path& file, const FileVersion& version, Hashing hashing, std::string hash);
  /// Returns the version under which `file` was last noted.
  std::optional<FileVersion> last_version(const std::filesystem::path& file);

  /// Returns false if the file could not be written, as on a disk that is full or read-only.
  bool save();

 private:
  struct Known {
    FileVersion version;
    Hashing hashing = Hashing::kMd5;
    std::string hash;
  };

  std::filesystem::path file_;
  std::mutex reading_;  // `of` holds it, so that threads that want one file read it once.
  std::mutex mutex_;
  std::unordered_map<std::string, Known> by_path_;
  bool has_changed_ = false;
};

}  // namespace twinproof::base
