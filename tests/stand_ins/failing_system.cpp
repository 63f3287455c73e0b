// Preloaded into a program, this counts the calls by which it changes a disk or sends to a server, so that a
// fault can strike at a chosen one of them, and again at the same one when the test is repeated.
//
//   KILL_AT=N       SIGKILL at the Nth call; a write gets half way first
//   FULL_FROM=N     no space from the Nth call on
//   NO_TMPFILE=1    O_TMPFILE is refused, as on NFS
//   NO_FLOCK_IN=P   flock is missing for files whose paths contain P, as on Lustre
//   NFS_READER_OF=P such a file cannot be opened for writing, and so gets no exclusive flock, as on NFS
//
// A program that reaches its end prints "calls: N" on standard error.
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

// NOLINTBEGIN(concurrency-mt-unsafe, readability-inconsistent-declaration-parameter-name): before main;
// libc's
namespace {

long setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
}

bool is_named_by(const char* name, const std::string& path) {
  const char* part = std::getenv(name);
  return part != nullptr && path.find(part) != std::string::npos;
}

struct Faults {
  long kill_at = setting("KILL_AT");
  long full_from = setting("FULL_FROM");
  bool has_tmpfile = setting("NO_TMPFILE") == 0;
  pid_t victim = ::getpid();
  std::atomic<long> calls = 0;

  Faults() { ::unsetenv("LD_PRELOAD"); }
  ~Faults() { std::fprintf(stderr, "calls: %ld\n", calls.load()); }

  /// False, with errno set, if the disk is full.
  template <class LastAct>
  bool step(LastAct last_act) {
    if (::getpid() != victim) return true;
    const long call = ++calls;
    if (call == kill_at) {
      last_act();
      ::kill(victim, SIGKILL);
    }
    if (full_from == 0 || call < full_from) return true;
    errno = ENOSPC;
    return false;
  }
  bool step() {
    return step([] {});
  }
} faults;

}  // namespace

extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  struct stat status = {};
  const bool is_on_disk = ::fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  if (is_on_disk && !faults.step([&] { ::syscall(SYS_write, file, bytes, count / 2); })) return -1;
  return ::syscall(SYS_write, file, bytes, count);
}

ssize_t send(int socket, const void* bytes, size_t count, int flags) {
  faults.step([&] { ::sendto(socket, bytes, count / 2, flags, nullptr, 0); });
  return ::sendto(socket, bytes, count, flags, nullptr, 0);
}

int open(const char* path, int flags, ...) {
  if ((flags & O_ACCMODE) != O_RDONLY && is_named_by("NFS_READER_OF", path) && ::access(path, F_OK) == 0) {
    errno = EACCES;
    return -1;
  }
  const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (!is_nameless && (flags & O_CREAT) == 0) return ::openat(AT_FDCWD, path, flags);
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if (is_nameless && !faults.has_tmpfile) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return faults.step() ? ::openat(AT_FDCWD, path, flags, mode) : -1;
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return faults.step() ? static_cast<int>(::syscall(SYS_linkat, from_folder, from, to_folder, to, flags))
                       : -1;
}

int rename(const char* from, const char* to) noexcept {
  return faults.step() ? ::renameat(AT_FDCWD, from, AT_FDCWD, to) : -1;
}

int mkdir(const char* path, mode_t mode) noexcept {
  return faults.step() ? ::mkdirat(AT_FDCWD, path, mode) : -1;
}

int flock(int file, int operation) noexcept {
  std::error_code closed;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), closed);
  const bool is_missing = is_named_by("NO_FLOCK_IN", path);
  if (!is_missing && ((operation & LOCK_EX) == 0 || !is_named_by("NFS_READER_OF", path)))
    return static_cast<int>(::syscall(SYS_flock, file, operation));
  errno = is_missing ? ENOSYS : EBADF;
  return -1;
}

int fsync(int file) { return faults.step() ? static_cast<int>(::syscall(SYS_fsync, file)) : -1; }
}
// NOLINTEND(concurrency-mt-unsafe, readability-inconsistent-declaration-parameter-name)
