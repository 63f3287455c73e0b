#pragma once

#include <sys/types.h>

#include <functional>

#include "base/files.h"

namespace twinproof::base {

/// Keeps two promises about a lock if this process is killed while a command runs under it.
///
/// The command inherits the lock's descriptor, so it never runs unlocked. But a daemon would inherit it too
/// and keep it for ever, so a warden process outlives us: it ends the command's process group, or waits for a
/// command that has none, and then unlocks.
class Warden {
 public:
  explicit Warden(int lock_descriptor);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden();

  /// `target` is a pid, or minus a process group's id, as for kill(2).
  void watch(pid_t target) const;

 private:
  pid_t pid_;
  Descriptor line_;
};

/// SIGTERM to a process group and, if it has not gone after a while, SIGKILL. `idle` is called while waiting.
/// Safe between fork and exec.
void end_group(pid_t group, const std::function<void()>& idle);

}  // namespace twinproof::base
