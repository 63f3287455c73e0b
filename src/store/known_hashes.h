#pragma once

#include <mutex>
#include <unordered_map>

#include "store/remote.h"
#include "store/staged_file.h"

namespace twinproof::store {

/// The hashes of files and of remotes' objects, kept between runs for as long as their stamps stay the same.
/// It only saves reading: losing it does no harm, and nothing is overwritten or deleted on its word. For any
/// thread.
class KnownHashes {
 public:
  explicit KnownHashes(std::filesystem::path file);

  /// None if there is no such file. It is read if its hash is not known.
  std::optional<std::string> of(const std::filesystem::path& file, Hashing hashing);
  /// None unless it is known for a file with this stamp.
  std::optional<std::string> known(const std::filesystem::path& file, const Stamp& stamp, Hashing hashing);
  /// As `of`, for a `read` that has more to do, and returns the file's hash.
  std::string read_with(const std::filesystem::path& file, Hashing hashing,
                        const std::function<std::string()>& read);
  /// The stamp under which `file` was last noted.
  std::optional<Stamp> last_stamp(const std::filesystem::path& file);
  /// For a file that we have just written.
  void note(const std::filesystem::path& file, const Stamp& stamp, const Object& object);

  /// False if it could not be written, as on a disk that is full or read-only.
  bool save();

 private:
  struct Known {
    Stamp stamp;
    Object object;
  };

  std::filesystem::path file_;
  std::mutex mutex_;
  std::unordered_map<std::string, Known> by_path_;
  bool has_changed_ = false;
};

}  // namespace twinproof::store
