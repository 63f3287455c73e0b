#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string_view>

#include "host/files.h"

namespace twinproof::store {

/// What changes whenever a file does.
struct Stamp {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  static Stamp of(const struct stat& status);
  /// None if there is no such file. Throws for any other failure, which is not the same as absence.
  static std::optional<Stamp> of(const std::filesystem::path& file);

  friend bool operator==(const Stamp&, const Stamp&) = default;
};

/// A file that gets its name once it is complete. Unlike with host::AtomicFile, the name may depend on the
/// contents, and a process that is killed while it writes leaves nothing, if the file system has O_TMPFILE.
class StagedFile {
 public:
  /// `folder` is made if need be. It must be on the file system of the final name.
  StagedFile(std::filesystem::path folder, mode_t mode);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  int descriptor() const { return file_.get(); }
  /// Waits until the disk has the contents.
  void flush();
  /// Replaces whatever has that name. Any later write to the file gives another stamp than this one.
  Stamp land(const std::filesystem::path& name);

  /// Whether `file` has the kind of name that a staged file has for a while.
  static bool is_leftover(const std::filesystem::path& file);

 private:
  bool link_as(const std::filesystem::path& name) const;
  std::filesystem::path passing_name() const;

  std::filesystem::path folder_;
  std::filesystem::path passing_;
  host::Descriptor file_;
};

/// Writes through a StagedFile, keeping the mode. A link of that name is replaced, not written through.
void replace_text(const std::filesystem::path& file, std::string_view text);

/// Waits until the disk has a file, or the names in a folder.
void flush_path(const std::filesystem::path& path);

}  // namespace twinproof::store
