#pragma once

#include "base/link_lock.h"
#include "kit/dvc/format/listing.h"
#include "kit/dvc/format/pointer.h"
#include "kit/dvc/remote/object_folder.h"

namespace twinproof::dvc {

/// Returns the absolute path with the links among its folders resolved. Every path in a Project has this
/// form.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Returns the nearest folder at or above `path` that has .dvc/. Throws if there is none.
std::filesystem::path root_of(const std::filesystem::path& path);

/// A project is a repository that dvc can work in, with its settings, cache, remotes and workspace. Any
/// thread may call it.
class Project {
 public:
  explicit Project(std::filesystem::path root);
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project() { hashes_.save(); }

  const std::filesystem::path& root() const { return root_; }
  const Config& config() const { return config_; }
  ObjectFolder& cache() { return cache_; }
  base::FileHashes& hashes() { return hashes_; }

  /// Holds dvc's own lock from now on. If someone else has it, tells `waiting` who, and waits.
  void lock(const std::function<void(const std::string&)>& waiting);

  /// Calls `work` with a remote, whose name is added to whatever is thrown.
  void with_remote(const std::string& name, const std::function<void(Remote&)>& work);
  void settle_remotes();

  /// Returns `real_path(path)`. Throws if that, or what it links to, is outside the workspace or is git's or
  /// dvc's.
  std::filesystem::path confined(const std::filesystem::path& path) const;

  /// Lists the files of a folder as they are now.
  Listing listing_of(const std::filesystem::path& folder, Hashing hashing);
  /// Returns what a pointer's `md5` would be for a file or a folder, or nothing if there is neither.
  std::optional<std::string> hash_of(const std::filesystem::path& path, Hashing hashing);

  /// Makes sure that the cache has `object`, from `file` if need be. Returns false if neither has it.
  bool ensure_cached(const Object& object, const std::filesystem::path& file);
  /// Returns whether the cache has these very bytes, on the disk. Both copies are read to find out.
  bool is_saved(const std::filesystem::path& file);

 private:
  Remote& remote(const std::string& name);
  /// Resolves an absolute, normal path, in which the top folder is "". Each folder is looked at once, under
  /// `folders_mutex_`.
  std::string real_folder(const std::string& folder) const;

  std::filesystem::path root_;
  Config config_;
  base::FileHashes hashes_;
  ObjectFolder cache_;
  base::HeldLock lock_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Remote>> remotes_;
  mutable std::mutex folders_mutex_;
  mutable std::unordered_map<std::string, std::string> real_folders_;
};

}  // namespace twinproof::dvc
