#include "base/lock_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <sstream>

#include "base/file_lock.h"
#include "base/streams.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

/// Without O_NONBLOCK, a FIFO in a file's place would hold us for ever.
constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
constexpr mode_t kReadAndWrite = 0666;
constexpr mode_t kReadableByAll = 0644;
constexpr size_t kLongestNote = 512;

mode_t mode_of(const fs::path& path) {
  struct stat status = {};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mode & ALLPERMS : 0;
}

bool is_planted_link(const fs::path& path) {
  struct stat status = {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid != 0 &&
         status.st_uid != ::geteuid() && (mode_of(path.parent_path()) & S_IWOTH) != 0;
}

/// Each new folder takes the mode of the one above it, and has that mode before it has its name.
void make_shared_folder(const fs::path& folder) {
  if (std::error_code absent; fs::exists(folder, absent)) return;
  make_shared_folder(folder.parent_path());
  std::string passing = folder.parent_path() / ".twinproof-XXXXXX";
  if (::mkdtemp(passing.data()) == nullptr) {
    const int code = errno;
    throw Error("could not create the folder " + folder.string(), code);
  }
  const mode_t mode = mode_of(folder.parent_path()) | S_IRWXU;
  ::fchmod(Descriptor::open(passing, O_RDONLY | O_DIRECTORY | O_NOFOLLOW).get(), mode);
  if (::renameat2(AT_FDCWD, passing.c_str(), AT_FDCWD, folder.c_str(), RENAME_NOREPLACE) == 0) return;
  ::rmdir(passing.c_str());
  // NFS lacks that flag.
  if (::mkdir(folder.c_str(), mode) == 0)
    ::fchmod(Descriptor::open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW).get(), mode);
}

/// The file has its mode before it has its name, where the file system allows. Returns 0 or an errno value.
int make_lock_file(const fs::path& file, mode_t mode) {
  std::string passing = file.parent_path() / ".twinproof-XXXXXX";
  const Descriptor made(::mkostemp(passing.data(), O_CLOEXEC));
  if (!made) return errno;
  ::fchmod(made.get(), mode);
  const bool is_linked = ::link(passing.c_str(), file.c_str()) == 0;
  ::unlink(passing.c_str());
  if (is_linked) return 0;
  const Descriptor plain(::open(file.c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!plain) return errno == EEXIST ? 0 : errno;
  ::fchmod(plain.get(), mode);
  return 0;
}

/// Opens for writing where possible, since NFS needs that. It never gives O_CREAT, which Linux refuses for
/// another user's file in a sticky folder (fs.protected_regular). Returns -1, with errno set, if it fails.
int open_existing(const fs::path& file, int flags) {
  const int fd = ::open(file.c_str(), O_RDWR | flags);
  return fd >= 0 ? fd : ::open(file.c_str(), O_RDONLY | flags);
}

fs::path first_note_of(const fs::path& file) { return file.native() + ".holder"; }

std::vector<fs::path> note_files_of(const fs::path& file) {
  std::vector<fs::path> notes = {first_note_of(file)};
  const std::string opening = notes[0].filename().string() + "-";
  std::error_code unreadable;
  for (const fs::directory_entry& item :
       fs::directory_iterator(fs::absolute(file).parent_path(), unreadable)) {
    if (item.path().filename().native().starts_with(opening)) notes.push_back(item.path());
  }
  return notes;
}

}  // namespace

fs::path default_lock_folder() {
  if (std::string chosen = environment("TWINPROOF_LOCK_DIR").value_or(""); !chosen.empty()) return chosen;
  // The choice must not depend on who asks, so root too passes over a /run/lock that only root may write to.
  // /dev/shm would not do, since systemd-logind removes a user's files there at logout.
  const fs::path usual = "/run/lock/twinproof";
  const fs::path parent = usual.parent_path();
  const bool is_open = (mode_of(parent) & S_IWOTH) != 0 && ::access(parent.c_str(), W_OK) == 0;
  return is_open || mode_of(usual) != 0 ? usual : "/tmp/twinproof-locks";
}

Descriptor open_lock_file(const fs::path& file) {
  const fs::path path = fs::absolute(file);
  const fs::path folder = path.parent_path();
  for (const fs::path& step : {folder, path}) {
    if (is_planted_link(step))
      throw Error(
          fmt::format("{} is another user's symbolic link, so it is not used for a lock; have it "
                      "removed, or give --lock-dir",
                      step.string()));
  }
  make_shared_folder(folder);
  const mode_t mode = mode_of(folder) & kReadAndWrite;
  std::error_code absent;
  const bool is_link = fs::is_symlink(path, absent) && !is_planted_link(path);
  const int flags = kOpenFlags | (is_link ? 0 : O_NOFOLLOW);
  int code = fs::exists(path, absent) ? 0 : make_lock_file(is_link ? link_target(path) : path, mode);
  Descriptor opened(code == 0 ? open_existing(path, flags) : -1);
  if (code == 0 && !opened) code = errno;
  if (code != 0) {
    throw Error(fmt::format(
        "could not open the lock {}: {}{}", file.string(), std::generic_category().message(code),
        code == EACCES ? "; all who share a lock need to write to its folder and read its file" : ""));
  }
  // A program that uses the library may have closed its standard streams, and must not print into the lock.
  if (opened.get() <= STDERR_FILENO)
    opened = Descriptor(::fcntl(opened.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  struct stat status = {};
  ::fstat(opened.get(), &status);
  if (!is_link && S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_size == 0) {
    // flock(1) may have made it under a narrow umask, and systemd-tmpfiles removes what looks unused.
    if (status.st_uid == ::geteuid() && (mode & S_IWGRP) != 0)
      ::fchmod(opened.get(), (status.st_mode & kReadAndWrite) | mode);
    ::futimens(opened.get(), nullptr);
  }
  return opened;
}

fs::path write_note(const fs::path& file, const HolderNote& note) {
  for (const fs::path& outdated : note_files_of(file)) ::unlink(outdated.c_str());
  const fs::path first = first_note_of(file);
  for (const fs::path& path : {first, fs::path(first.native() + "-" + note.token)}) {
    const Descriptor made(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadableByAll));
    if (!made) continue;
    ::fchmod(made.get(), kReadableByAll);
    ::dprintf(made.get(), "%s %d %s\n", note.token.c_str(), note.pid, one_line(note.purpose).c_str());
    return path;
  }
  return {};
}

std::vector<HolderNote> read_notes(const fs::path& file) {
  std::multimap<std::pair<int64_t, int64_t>, HolderNote, std::greater<>> by_time;
  for (const fs::path& path : note_files_of(file)) {
    const Descriptor opened(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | kOpenFlags));
    struct stat status = {};
    std::array<char, kLongestNote + 1> text{};
    if (!opened || ::fstat(opened.get(), &status) != 0 ||
        ::read(opened.get(), text.data(), kLongestNote) <= 0)
      continue;
    HolderNote note;
    std::istringstream words(text.data());
    std::getline(words >> note.token >> note.pid >> std::ws, note.purpose);
    if (note.pid > 0)
      by_time.emplace(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec), std::move(note));
  }
  std::vector<HolderNote> notes;
  notes.reserve(by_time.size());
  for (auto& [time, note] : by_time) notes.push_back(std::move(note));
  return notes;
}

}  // namespace twinproof::base
