// Whose turn it is: the device locks, and the machine's lock that keeps everything else still during a
// timing.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/process.h"

namespace twinproof::devices {

/// The right to run commands, until destroyed.
struct Turn {
  std::optional<base::FileLock> device;
  std::optional<base::FileLock> barrier;
  std::optional<base::FileLock> machine;
  std::shared_ptr<void> bookkeeping;
};

struct LockSettings {
  std::filesystem::path folder;
  std::optional<base::Seconds> patience;  // none waits for ever
};

/// Who asks, and how to tell the user whom it is waiting for.
struct Asker {
  std::string purpose;
  std::function<void(const std::string&)> on_wait;
};

/// Hands out turns to the threads of one run; other runs that share the lock folder take part through its
/// files.
class Turns {
 public:
  /// Set for every command. A run inside one must not wait for the machine, which its parent holds.
  static constexpr const char* kInsideVariable = "TWINPROOF_INSIDE_STEP";

  Turns(LockSettings settings, const std::filesystem::path& scratch, const base::Interrupt& interrupt);

  // `lock` is a file's name, or empty for none. Both throw, naming the holder, when patience runs out;
  // waiting for this run's own work uses none.

  /// Beside other work, but not beside a timing.
  Turn work(const std::string& lock, const Asker& asker);
  /// With no other turn out, in any run.
  Turn quiet(const std::string& lock, const Asker& asker);

 private:
  class Wait;

  void book(Turn& turn, const std::string& lock);
  bool is_ours(const std::string& lock);

  LockSettings settings_;
  std::filesystem::path machine_;
  std::filesystem::path barrier_;
  const base::Interrupt& interrupt_;
  std::mutex mutex_;
  std::multiset<std::string> out_;  // the lock of each turn that is out
};

/// Waits for `file` as `twinproof lock` does.
base::FileLock wait_for_lock(const std::filesystem::path& file, std::optional<base::Seconds> patience,
                             const Asker& asker);

}  // namespace twinproof::devices
