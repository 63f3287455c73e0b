// The holder leaves a note beside the lock file: a random token, its pid, and what it is doing. The lock
// itself is only ever the flock; the note names the holder, and lets that holder's commands recognise it.
#include "host/file_lock.h"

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

#include "host/machine.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::host {
namespace fs = std::filesystem;
namespace {

struct Note {
  std::string token;
  int pid = 0;
  std::string purpose;
};

fs::path note_path(const fs::path& file) { return file.native() + ".holder"; }

Note read_note(const fs::path& file) {
  Note note;
  std::ifstream in(note_path(file));
  std::getline(in >> note.token >> note.pid >> std::ws, note.purpose);
  return note;
}

/// As far as permissions allow: the lock works without its note.
void write_note(const fs::path& path, const Note& note) {
  ::unlink(path.c_str());
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (file) ::dprintf(file.get(), "%s %d %s\n", note.token.c_str(), note.pid, one_line(note.purpose).c_str());
}

bool held_by_ancestor(const fs::path& file) {
  const std::vector<std::string> tokens = split(environment(FileLock::kHeldVariable).value_or(""), ':');
  const std::string token = read_note(file).token;
  return !token.empty() && std::ranges::count(tokens, token) > 0;
}

/// Without O_CREAT where possible: in a sticky folder Linux refuses that flag on another user's file. For
/// writing where possible, since NFS needs that.
Descriptor open_lock_file(const fs::path& file) {
  for (const int flags : {O_RDWR, O_RDONLY}) {
    if (Descriptor opened(::open(file.c_str(), flags | O_CLOEXEC)); opened) return opened;
  }
  make_folders(fs::absolute(file).parent_path());
  return Descriptor::open(file, O_RDWR | O_CREAT);
}

bool try_lock(const Descriptor& file, int operation, const fs::path& path) {
  if (::flock(file.get(), operation | LOCK_NB) == 0) return true;
  if (const int code = errno; code != EWOULDBLOCK) throw Error("could not lock " + path.string(), code);
  return false;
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

}  // namespace

std::optional<FileLock> FileLock::acquire(const fs::path& file, Mode mode, const std::string& purpose,
                                          const KeepWaiting& keep_waiting) {
  const int operation = mode == Mode::kShared ? LOCK_SH : LOCK_EX;
  Descriptor opened = open_lock_file(file);
  FileLock lock;
  if (!try_lock(opened, operation, file)) {
    if (held_by_ancestor(file)) return lock;
    opened = queue_for(std::move(opened), operation, file, keep_waiting);
    if (!opened) return std::nullopt;
  }
  lock.file_ = std::move(opened);
  if (!purpose.empty()) {
    std::random_device random;
    lock.token_ = fmt::format("{:08x}{:08x}", random(), random());
    lock.note_ = note_path(file);
    write_note(lock.note_, {lock.token_, ::getpid(), purpose});
  }
  return lock;
}

FileLock::~FileLock() {
  if (!file_) return;
  if (!note_.empty()) ::unlink(note_.c_str());
  ::flock(file_.get(), LOCK_UN);
}

std::string FileLock::held_value() const { return environment(kHeldVariable).value_or("") + ":" + token_; }

std::optional<std::string> FileLock::holder(const fs::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened) return std::nullopt;
  const int pid = locking_pid(opened);
  if (pid == 0 && try_lock(opened, LOCK_SH, file)) return std::nullopt;
  const Note note = read_note(file);
  if (const auto noted = process_info(note.pid); noted && (pid == 0 || pid == note.pid)) {
    return fmt::format("{}, pid {}: {}", noted->user, note.pid, one_line(note.purpose));
  }
  if (const auto process = process_info(pid))
    return fmt::format("{}, pid {}: {}", process->user, pid, process->command);
  return "a process that cannot be seen from here";
}

fs::path default_lock_folder() {
  const std::string folder = environment("TWINPROOF_LOCK_DIR").value_or("");
  return folder.empty() ? cache_folder() / "locks" : fs::path(folder);
}

}  // namespace twinproof::host
