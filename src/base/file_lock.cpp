#include "base/file_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <future>
#include <random>
#include <sstream>
#include <thread>

#include "base/lock_folder.h"
#include "base/machine.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

bool try_lock(const Descriptor& file, int operation, const fs::path& path) {
  if (::flock(file.get(), operation | LOCK_NB) == 0) return true;
  const int code = errno;
  if (code == ENOSYS || code == ENOLCK || code == EOPNOTSUPP) {
    throw NoFlock(
        fmt::format("could not lock {}: its file system has no flock; give --lock-dir a folder on a "
                    "local one",
                    path.string()));
  }
  if (code != EWOULDBLOCK) throw Error("could not lock " + path.string(), code);
  return false;
}

/// NFS gives an exclusive lock only to one who may write the file. Elsewhere this may take that lock.
bool may_lock_alone(const Descriptor& file) {
  return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EBADF;
}

/// A blocking flock cannot be given up, so a thread makes it. One that is abandoned drops the lock on getting
/// it.
Descriptor queue_for(Descriptor file, int operation, const fs::path& path,
                     const FileLock::KeepWaiting& keep_waiting) {
  if (!keep_waiting()) return {};
  std::packaged_task<Descriptor()> wait([file = std::move(file), operation, path]() mutable {
    while (::flock(file.get(), operation) != 0) {
      if (const int code = errno; code != EINTR) throw Error("could not lock " + path.string(), code);
    }
    return std::move(file);
  });
  std::future<Descriptor> locked = wait.get_future();
  std::thread(std::move(wait)).detach();
  while (locked.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (!keep_waiting()) return {};
  }
  return locked.get();
}

/// The pid that /proc/locks gives for the file's flock, or 0.
int locking_pid(const Descriptor& file) {
  struct stat status = {};
  ::fstat(file.get(), &status);
  const std::string wanted =
      fmt::format("{:02x}:{:02x}:{}", major(status.st_dev), minor(status.st_dev), status.st_ino);
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    std::array<std::string, 4> words;  // "1: FLOCK ADVISORY WRITE"
    int pid = 0;
    std::string where;
    std::istringstream(line) >> words[0] >> words[1] >> words[2] >> words[3] >> pid >> where;
    if (words[1] == "FLOCK" && where == wanted) return pid;
  }
  return 0;
}

/// Leaves out those of earlier holders, where the kernel tells who has the lock now.
std::vector<HolderNote> current_notes(const fs::path& file, int pid) {
  std::vector<HolderNote> notes = read_notes(file);
  std::erase_if(notes, [&](const HolderNote& note) { return pid != 0 && note.pid != pid; });
  return notes;
}

bool held_by_ancestor(const Descriptor& opened, const fs::path& file) {
  const std::optional<std::string> held = environment(FileLock::kHeldVariable);
  if (!held) return false;
  const std::vector<HolderNote> notes = current_notes(file, locking_pid(opened));
  return !notes.empty() && std::ranges::count(split(*held, ':'), notes.front().token) > 0;
}

/// A cleaner of temporary files may remove a lock file while we wait, and a lock on that excludes nobody.
bool is_still_at(const Descriptor& opened, const fs::path& file) {
  struct stat held = {};
  struct stat named = {};
  return ::fstat(opened.get(), &held) == 0 && ::stat(file.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

std::optional<FileLock> FileLock::acquire(const fs::path& file, Mode mode, const std::string& purpose,
                                          const KeepWaiting& keep_waiting) {
  FileLock lock;
  for (fs::path wanted = file; !lock.file_;) {
    Descriptor opened = open_lock_file(wanted);
    // A shared lock keeps out those who may write the file, and a second file keeps out the rest.
    const bool needs_second = mode == Mode::kExclusive && wanted == file && !may_lock_alone(opened);
    const int operation = mode == Mode::kShared || needs_second ? LOCK_SH : LOCK_EX;
    if (!try_lock(opened, operation, wanted)) {
      if (held_by_ancestor(opened, file)) return lock;
      opened = queue_for(std::move(opened), operation, wanted, keep_waiting);
      if (!opened) return std::nullopt;
    }
    if (!is_still_at(opened, wanted)) continue;
    (needs_second ? lock.unwritable_ : lock.file_) = std::move(opened);
    wanted = file.parent_path() / (".twinproof-readers-of-" + file.filename().string());
  }
  if (!purpose.empty()) {
    std::random_device random;
    lock.token_ = fmt::format("{:08x}{:08x}", random(), random());
    lock.note_ = write_note(file, {lock.token_, ::getpid(), purpose});
  }
  return lock;
}

FileLock::~FileLock() {
  if (!file_) return;
  if (!note_.empty()) ::unlink(note_.c_str());
  ::flock(file_.get(), LOCK_UN);
  if (unwritable_) ::flock(unwritable_.get(), LOCK_UN);
}

std::string FileLock::held_value() const { return environment(kHeldVariable).value_or("") + ":" + token_; }

std::optional<std::string> FileLock::holder(const fs::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!opened) return std::nullopt;
  const int pid = locking_pid(opened);
  if (pid == 0 && try_lock(opened, LOCK_SH, file)) return std::nullopt;
  for (const HolderNote& note : current_notes(file, pid)) {
    if (const auto noted = process_info(note.pid))
      return fmt::format("{}, pid {}: {}", noted->user, note.pid, one_line(note.purpose));
  }
  // Its arguments may hold secrets, and this text goes into logs and reports.
  if (const auto process = process_info(pid)) {
    return fmt::format("{}, pid {}: {}", process->user, pid,
                       fs::path(process->command.substr(0, process->command.find(' '))).filename().string());
  }
  return "a process that cannot be seen from here";
}

}  // namespace twinproof::base
