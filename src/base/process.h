// Child processes. No shell is involved.
#pragma once

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.h"
#include "base/interrupt.h"

namespace twinproof::base {

using Seconds = std::chrono::duration<double>;
using Environment = std::map<std::string, std::string>;

struct Command {
  std::vector<std::string> arguments;
  Environment environment;       // on top of ours
  std::filesystem::path folder;  // empty for ours

  /// The file that would run, by this command's own folder and PATH.
  std::optional<std::filesystem::path> program() const;
};

/// How a command ended. That is kUnknown in a process that ignores SIGCHLD, or whose own handler reaps our
/// children.
struct Ending {
  enum class Kind : uint8_t { kExited, kSignalled, kTimedOut, kInterrupted, kNotStarted, kUnknown };

  Kind kind = Kind::kExited;
  int code = 0;  // the exit code, the signal or the errno
  Seconds elapsed{};

  bool exited_with(int wanted) const { return kind == Kind::kExited && code == wanted; }
  bool succeeded() const { return exited_with(0); }
  bool is_known_to_have_failed() const { return !succeeded() && kind != Kind::kUnknown; }
  /// Such as "exited with 3" or "was killed by SIGSEGV".
  std::string describe() const;
};

enum class Channel : uint8_t { kOut, kError };

struct Supervision {
  Seconds timeout{60};
  /// Gets the child's output as it comes.
  std::function<void(Channel, std::string_view)> on_output;
  /// The command never runs without it, even if we are killed: see base/warden.h.
  const FileLock* lock = nullptr;
  const Interrupt* interrupt = nullptr;
};

/// Runs a command with no input in a process group of its own. However it ends, the rest of that group is
/// ended before this returns; only a daemon that has left the group lives on. Where init reaps no orphans,
/// that takes seconds, unless this process is a subreaper.
Ending run(const Command& command, const Supervision& supervision);

/// Runs a command under `lock` on our own terminal and streams, as a shell would. The caller has blocked
/// `signals`, which include SIGCHLD; the others are passed on if they were sent to us alone.
Ending run_in_foreground(const Command& command, const FileLock& lock, const sigset_t& signals);

struct Captured {
  Ending ending;
  std::string out;  // at most 16 MiB of each
  std::string error;
};

Captured capture(const Command& command, Seconds timeout = Seconds(60));

/// The words as a POSIX shell would need them.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace twinproof::base
