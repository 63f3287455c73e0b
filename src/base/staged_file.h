// Writing a file so that it shows whole or not at all. AtomicFile adds the rules for a path that a user
// names.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/files.h"
#include "base/hash.h"

namespace twinproof::base {

/// A staged file gets its name once it is complete, so the name may depend on the contents.
class StagedFile {
 public:
  /// Starts a file in `folder`, which is made if need be and must be on the file system of the final name. If
  /// that has O_TMPFILE, a process that is killed while it writes leaves nothing behind.
  StagedFile(std::filesystem::path folder, mode_t mode);
  /// Starts a hidden file beside `replaced`, with its owner and mode if it exists. `is_leftover` does not
  /// match it, since no lock says whether it is still being written.
  explicit StagedFile(const std::filesystem::path& replaced);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  const Descriptor& descriptor() const { return file_; }
  /// Waits until the disk has the contents.
  void flush();
  /// Gives the file its name, in place of whatever has it. A link is replaced, not written through.
  void rename_to(const std::filesystem::path& name);
  /// Does the same, and makes the name's folder. Any later write gives the file another version than this
  /// returns.
  FileVersion land(const std::filesystem::path& name);

  /// Returns whether `file` has the temporary name of a file that was started in a folder.
  static bool is_leftover(const std::filesystem::path& file);

 private:
  bool open_named(std::string_view prefix, mode_t mode);
  bool link_as(const std::filesystem::path& name) const;

  std::filesystem::path folder_;
  std::filesystem::path temporary_;
  Descriptor file_;
};

/// Writes through a StagedFile, and keeps the mode. Unlike `write_file`, it replaces a link of that name.
void replace_text(const std::filesystem::path& file, std::string_view text);

/// Waits until the disk has a file, or the names in a folder.
void flush_path(const std::filesystem::path& path);

}  // namespace twinproof::base
