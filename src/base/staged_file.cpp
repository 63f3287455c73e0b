#include "base/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>

#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kStagedPrefix = ".twinproof-staged-";

fs::path random_name_in(const fs::path& folder, std::string_view prefix) {
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}", prefix, random(), random());
}

void flush_descriptor(const Descriptor& file, const fs::path& path) {
  if (::fsync(file.get()) == 0) return;
  if (const int code = errno; code != EINVAL) throw Error("could not write to " + path.string(), code);
}

void require_written(bool succeeded, const fs::path& name) {
  if (const int code = errno; !succeeded) throw Error("could not write " + name.string(), code);
}

/// NFS sends what was written, and reports a write that failed, when a descriptor is closed.
void finish_writes(const Descriptor& file, const fs::path& name) {
  require_written(::close(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) == 0, name);
}

}  // namespace

StagedFile::StagedFile(fs::path folder, mode_t mode) : folder_(std::move(folder)) {
  if (::access(folder_.c_str(), F_OK) != 0) make_folders(folder_);
  file_ = Descriptor(::open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file_ || open_named(kStagedPrefix, mode)) return;
  const int code = errno;
  throw Error("could not write to " + folder_.string(), code);
}

StagedFile::StagedFile(const fs::path& replaced) : folder_(replaced.parent_path()) {
  struct stat old = {};
  const bool exists = ::stat(replaced.c_str(), &old) == 0;
  if (!open_named(".twinproof-", exists ? 0600 : 0666)) {
    const int code = errno;
    throw Error("could not open file: " + replaced.string(), code);
  }
  if (!exists) return;
  // Only root can keep the owner, but a member can keep the group.
  for (const uid_t owner : {old.st_uid, ::geteuid()}) {
    if (::fchown(file_.get(), owner, old.st_gid) == 0) break;
  }
  ::fchmod(file_.get(), old.st_mode & 0777);
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

bool StagedFile::open_named(std::string_view prefix, mode_t mode) {
  temporary_ = random_name_in(folder_, prefix);
  file_ = Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  return static_cast<bool>(file_);
}

bool StagedFile::is_leftover(const fs::path& file) {
  return file.filename().native().starts_with(kStagedPrefix);
}

void StagedFile::write(std::string_view bytes) { write_all(file_, bytes, folder_); }

void StagedFile::flush() { flush_descriptor(file_, folder_); }

bool StagedFile::link_as(const fs::path& name) const {
  return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_.get()).c_str(), AT_FDCWD, name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

void StagedFile::rename_to(const fs::path& name) {
  finish_writes(file_, name);
  if (temporary_.empty() && !link_as(name)) {  // Linking replaces nothing.
    require_written(errno == EEXIST, name);
    temporary_ = random_name_in(folder_, kStagedPrefix);
    require_written(link_as(temporary_), name);
  }
  if (!temporary_.empty()) require_written(::rename(temporary_.c_str(), name.c_str()) == 0, name);
  temporary_.clear();
}

FileVersion StagedFile::land(const fs::path& name) {
  constexpr int64_t kSecond = 1'000'000'000;
  const auto version = [&] {
    struct stat status = {};
    require_written(::fstat(file_.get(), &status) == 0, name);
    return FileVersion::of(status);
  };
  finish_writes(file_, name);
  // A write within the same tick of the file system's clock would keep the time, so the time is set back a
  // step.
  const int64_t earlier = version().modified_ns - 1;
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {earlier / kSecond, earlier % kSecond}}};
  ::futimens(file_.get(), times.data());

  if (::access(name.parent_path().c_str(), F_OK) != 0) make_folders(name.parent_path());
  rename_to(name);
  const FileVersion landed = version();
  return landed.modified_ns <= earlier ? landed : FileVersion{};
}

void replace_text(const fs::path& file, std::string_view text) {
  struct stat old = {};
  const bool exists = ::stat(file.c_str(), &old) == 0;
  const fs::path name = fs::absolute(file);
  StagedFile staged(name.parent_path(), exists ? old.st_mode & 0777 : 0666);
  staged.write(text);
  staged.land(name);
}

void flush_path(const fs::path& path) { flush_descriptor(Descriptor::open(path, O_RDONLY), path); }

}  // namespace twinproof::base
