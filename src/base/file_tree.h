// Telling that files have changed, without reading them.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

namespace twinproof::base {

/// Nanoseconds since 1970.
using FileTime = int64_t;

/// No file that has been changed so far has a later time than this.
FileTime time_now();
/// No file that is changed from now on has an earlier time than this. The kernel dates files by a clock that
/// lags by up to one tick.
FileTime earliest_file_time();
/// Waits, for up to one tick, until a time that parts all changes so far from all later ones, and returns it.
FileTime next_file_time();

/// What stat(2) says of a file, or of the file behind a link.
struct FileState {
  /// The inode, the size and the times as one text; for a folder, only the inode.
  std::string identity;
  /// The last change to the file or to the link. Unlike the time of modification, no program can set it.
  FileTime changed = 0;
  bool is_folder = false;
  bool is_link = false;
  /// Whether it is executable, or is named like a script, a library or a compiled kernel.
  bool is_code = false;
};

/// Returns nothing for a pipe, a socket, a device, or a path at which there is no file and no link.
std::optional<FileState> state_of(const std::filesystem::path& path);

/// Visits what is below folders, in the order of the names. It follows links, and enters each folder once.
class TreeWalk {
 public:
  /// For a folder, a visitor returns whether to enter it.
  using Visitor = std::function<bool(const std::filesystem::path&, const FileState&)>;

  explicit TreeWalk(size_t most_files = SIZE_MAX) : left_(most_files) {}

  void visit_below(const std::filesystem::path& folder, const Visitor& visitor);
  /// Whether it stopped at `most_files`.
  bool is_cut_short() const { return left_ == 0; }

 private:
  size_t left_;
  std::set<std::pair<uint64_t, uint64_t>> entered_;
};

}  // namespace twinproof::base
