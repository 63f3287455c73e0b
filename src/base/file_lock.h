#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/files.h"
#include "twinproof/error.h"

namespace twinproof::base {

/// The file system has no flock.
class NoFlock : public Error {
 public:
  using Error::Error;
};

/// Holds flock(2) on a file until destroyed. Excludes, and is excluded by, flock(1).
class FileLock {
 public:
  enum class Mode : uint8_t { kExclusive, kShared };

  /// Asked about twenty times a second while someone else has the lock; false gives up.
  using KeepWaiting = std::function<bool()>;

  /// Waits its turn in the kernel's queue. With a `purpose`, others can see who holds the lock and why, and a
  /// command run under it that asks for it again gets it at once.
  static std::optional<FileLock> acquire(const std::filesystem::path& file, Mode mode,
                                         const std::string& purpose, const KeepWaiting& keep_waiting);

  /// Such as "ana, pid 4711: vif on cuda"; nothing if the lock is free.
  static std::optional<std::string> holder(const std::filesystem::path& file);

  FileLock(FileLock&&) = default;
  FileLock& operator=(FileLock&&) = delete;
  /// Unlocks even if a process that inherited the descriptor is still there.
  ~FileLock();

  /// -1 for a lock that an ancestor of this process holds.
  int descriptor() const { return file_.get(); }

  /// The environment variable, and its value, that tells a child which locks it runs under.
  static constexpr const char* kHeldVariable = "TWINPROOF_HELD_LOCKS";
  std::string held_value() const;

 private:
  FileLock() = default;

  Descriptor file_;
  Descriptor unwritable_;  // With this, `file_` is the lock among those who may only read the real one.
  std::filesystem::path note_;
  std::string token_;
};

/// --lock-dir's default: TWINPROOF_LOCK_DIR, which a runner sets for its commands, or
/// the folder that all users of the machine share (docs/locks.md).
std::filesystem::path default_lock_folder();

}  // namespace twinproof::base
