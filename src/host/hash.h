#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace twinproof::host {

/// XXH3's 128 bits as hexadecimal. It tells changed files apart; it is no defence against forgery.
std::string hash_text(std::string_view text);

/// Hashes the names, sizes and times of the files below a folder, or of those directly in it. It follows
/// links.
std::string hash_listing(const std::filesystem::path& folder, bool is_deep = true);

/// Hashes of files, each read once for as long as its size and times stay the same. For any thread.
class FileHashes {
 public:
  /// A folder gives its `hash_listing`, and anything unreadable "missing".
  std::string of(const std::filesystem::path& path);

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> by_identity_;
};

}  // namespace twinproof::host
