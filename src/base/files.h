#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace twinproof::base {

/// Owns a file descriptor; -1 is none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  /// open(2) with O_CLOEXEC. Throws "could not open file: PATH: reason".
  static Descriptor open(const std::filesystem::path& path, int flags);

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Writes all of `bytes`, or throws naming `path`.
void write_all(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

class StagedFile;

/// Replaces a file all at once: until `commit`, an existing file is untouched and no partial one shows.
/// What cannot be replaced (a pipe, a terminal, /dev/stdout) is written in place.
class AtomicFile {
 public:
  /// Throws now if the file could not be written later.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  /// Returns the descriptor that it wrote the pending bytes to.
  const Descriptor& flush();

  std::filesystem::path path_;
  Descriptor in_place_;
  std::unique_ptr<StagedFile> staged_;
  std::string pending_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

void make_folders(const std::filesystem::path& path);

/// Whether `path` is `folder` or below it. Both are absolute and normal.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// A fresh folder under `parent`, removed with its contents on destruction.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The running program.
std::filesystem::path program_path();
/// Returns the twinproof program, also where libtwinproof runs inside somebody else's.
std::filesystem::path twinproof_path();

/// Where the loadable modules are: TWINPROOF_MODULE_PATH, or else ../lib/twinproof from our program, or
/// twinproof beside libtwinproof in somebody else's.
std::filesystem::path module_folder();

/// $XDG_CACHE_HOME/twinproof, or ~/.cache/twinproof.
std::filesystem::path cache_folder();

}  // namespace twinproof::base
