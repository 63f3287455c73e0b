// Starting and reaping a child, for process.cpp and worker.cpp.
#pragma once

#include <spawn.h>

#include "base/process.h"
#include "base/warden.h"

namespace twinproof::base {

/// Everything that posix_spawn needs, prepared before the clock starts.
class Spawn {
 public:
  Spawn(const Command& command, const FileLock* lock);
  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;
  ~Spawn();

  void redirect(int from, int to) { ::posix_spawn_file_actions_adddup2(&actions_, from, to); }

  /// Returns 0 or an errno value.
  int start(pid_t& pid, bool own_group);

 private:
  std::vector<std::string> arguments_;
  std::vector<std::string> environment_;
  std::optional<std::filesystem::path> program_;
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::optional<Warden> warden_;
};

/// `status` is as waitpid gives it.
Ending ending_with(int status, Seconds elapsed = {});

/// Returns nothing while the child runs.
std::optional<Ending> ending_of(pid_t child, std::chrono::steady_clock::time_point started);

/// Ends a child's process group, and reaps its members.
void end_and_reap(pid_t group);

/// Returns two sockets that are joined to each other.
std::array<Descriptor, 2> socket_pair();

}  // namespace twinproof::base
