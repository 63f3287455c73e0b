// Locks for file systems that have no flock, such as Lustre as it is often mounted.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace twinproof::base {

/// Is told who holds a lock, about twenty times a second; false gives up.
using KeepWaitingFor = std::function<bool(const std::string& holder)>;

/// The file's existence is the lock, and it is a second name of the holder's claim, which lies beside it.
/// This excludes, and is excluded by, dvc under `core.hardlink_lock`. No kernel frees such a lock, so its
/// holder keeps the file's time a little in the future, and others may break it once that has passed.
class LinkLock {
 public:
  /// Returns null if it gave up.
  static std::unique_ptr<LinkLock> acquire(const std::filesystem::path& file,
                                           const KeepWaitingFor& keep_waiting);

  explicit LinkLock(const std::filesystem::path& file);
  LinkLock(const LinkLock&) = delete;
  LinkLock& operator=(const LinkLock&) = delete;
  ~LinkLock();

 private:
  bool is_held() const;
  void renew() const;

  std::filesystem::path file_;
  std::filesystem::path claim_;
  std::jthread renewer_;
};

/// A lock of either kind, which is held until this is destroyed.
using HeldLock = std::shared_ptr<const void>;

/// Takes flock on `file`, or a LinkLock beside it where there is no flock. Returns null if it gave up.
HeldLock lock_on_any_file_system(const std::filesystem::path& file, const KeepWaitingFor& keep_waiting);

}  // namespace twinproof::base
