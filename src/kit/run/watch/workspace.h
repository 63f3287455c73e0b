// The folders from which a run's commands may load anything at all: the checkout and the builds. Since we
// cannot see what a command imports or opens, a change to any file there counts as a change to all commands.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "base/file_tree.h"

namespace twinproof::run {

/// Remembers how the files were when the run began. It is for any thread.
class Workspace {
 public:
  using Files = std::map<std::string, base::FileState>;

  static constexpr size_t kMostFiles = 300'000;

  /// The files and folders in `ignored` are left out, as are result folders and the caches of common tools.
  Workspace(std::vector<std::filesystem::path> roots, std::vector<std::filesystem::path> ignored);

  const Files& at_start() const { return at_start_; }
  base::FileTime began() const { return began_; }
  /// False if there are more than kMostFiles.
  bool is_whole() const { return is_whole_; }
  Files look() const;

  /// Whether a walk for changes should pass over this file or folder.
  bool ignores(const std::filesystem::path& path, const base::FileState& state) const;
  /// Whether the path is one of the roots.
  bool covers(const std::filesystem::path& path) const;
  /// Whether the path is below one of the roots.
  bool holds(const std::filesystem::path& path) const;
  /// Whether the path is below one of the folders that are ignored.
  bool is_in_results(const std::filesystem::path& path) const;

  /// Whether every file that was there at the start is still as it was.
  bool is_undisturbed();

  /// Notes that a command which may build something has run from `since` until now.
  void allow_building(base::FileTime since);
  /// Whether such a command was running when the file last changed.
  bool was_built_by_the_run(const base::FileState& state) const;

 private:
  Files look(bool& is_whole) const;

  std::vector<std::filesystem::path> roots_;
  std::vector<std::filesystem::path> ignored_;
  base::FileTime began_ = base::time_now();
  bool is_whole_ = true;
  Files at_start_;

  mutable std::mutex mutex_;
  std::vector<std::pair<base::FileTime, base::FileTime>> building_;
  bool was_undisturbed_ = true;
  base::FileTime next_look_ = 0;
};

/// Returns the top of the git checkout that holds `folder`, or else `folder`.
std::filesystem::path checkout_around(const std::filesystem::path& folder);

}  // namespace twinproof::run
