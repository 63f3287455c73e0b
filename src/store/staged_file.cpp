#include "store/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <random>

#include "twinproof/error.h"

namespace twinproof::store {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPassingPrefix = ".twinproof-staged-";
constexpr int64_t kNanoseconds = 1'000'000'000;

void flush_descriptor(const host::Descriptor& file, const fs::path& path) {
  if (::fsync(file.get()) == 0) return;
  if (const int code = errno; code != EINVAL) throw Error("could not write to " + path.string(), code);
}

}  // namespace

Stamp Stamp::of(const struct stat& status) {
  return {status.st_ino, static_cast<uint64_t>(status.st_size),
          status.st_mtim.tv_sec * kNanoseconds + status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec * kNanoseconds + status.st_ctim.tv_nsec};
}

std::optional<Stamp> Stamp::of(const fs::path& file) {
  if (struct stat status = {}; ::stat(file.c_str(), &status) == 0) return of(status);
  if (const int code = errno; code != ENOENT) throw Error("could not look at " + file.string(), code);
  return std::nullopt;
}

StagedFile::StagedFile(fs::path folder, mode_t mode) : folder_(std::move(folder)) {
  if (::access(folder_.c_str(), F_OK) != 0) host::make_folders(folder_);
  file_ = host::Descriptor(::open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file_) return;
  passing_ = passing_name();
  const int opened = ::open(passing_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (const int code = errno; opened < 0) throw Error("could not write to " + folder_.string(), code);
  file_ = host::Descriptor(opened);
}

StagedFile::~StagedFile() {
  if (!passing_.empty()) ::unlink(passing_.c_str());
}

fs::path StagedFile::passing_name() const {
  std::random_device random;
  return folder_ / fmt::format("{}{:08x}{:08x}", kPassingPrefix, random(), random());
}

bool StagedFile::is_leftover(const fs::path& file) {
  return file.filename().native().starts_with(kPassingPrefix);
}

void StagedFile::write(std::string_view bytes) { host::write_all(file_, bytes, folder_); }

void StagedFile::flush() { flush_descriptor(file_, folder_); }

bool StagedFile::link_as(const fs::path& name) const {
  return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_.get()).c_str(), AT_FDCWD, name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

Stamp StagedFile::land(const fs::path& name) {
  const auto require = [&](bool succeeded) {
    if (const int code = errno; !succeeded) throw Error("could not write " + name.string(), code);
  };
  require(::close(::dup(file_.get())) == 0);  // where NFS reports a write that failed

  // A write within the same tick of the file system's clock would keep the time, so that goes back a step.
  struct stat status = {};
  require(::fstat(file_.get(), &status) == 0);
  const int64_t earlier = Stamp::of(status).modified_ns - 1;
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {earlier / kNanoseconds, earlier % kNanoseconds}}};
  ::futimens(file_.get(), times.data());

  if (::access(name.parent_path().c_str(), F_OK) != 0) host::make_folders(name.parent_path());
  if (passing_.empty() && !link_as(name)) {  // a link replaces nothing
    require(errno == EEXIST);
    passing_ = passing_name();
    require(link_as(passing_));
  }
  if (!passing_.empty()) require(::rename(passing_.c_str(), name.c_str()) == 0);
  passing_.clear();
  require(::fstat(file_.get(), &status) == 0);
  return Stamp::of(status).modified_ns <= earlier ? Stamp::of(status) : Stamp{};
}

void replace_text(const fs::path& file, std::string_view text) {
  struct stat old = {};
  const bool exists = ::stat(file.c_str(), &old) == 0;
  const fs::path name = fs::absolute(file);
  StagedFile staged(name.parent_path(), exists ? old.st_mode & 0777 : 0666);
  staged.write(text);
  staged.land(name);
}

void flush_path(const fs::path& path) { flush_descriptor(host::Descriptor::open(path, O_RDONLY), path); }

}  // namespace twinproof::store
