// These commands keep a repository's data as dvc 3 does, in the same pointers, cache and remotes. Each opens
// a Project (project.h), turns its paths into the outputs of pointers (selection.h, pointer.h), and moves
// their objects between the workspace, the cache (object_folder.h) and a Remote (remote.h). The commands of
// tracking.h also change which files a pointer names. A command goes on past a pointer or a file that fails,
// and puts it in its Report; it throws only when it cannot start. Nothing here knows the bundle format:
// `bundle::for_bundles` supplies those rules.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kit/dvc/commands/report.h"

namespace twinproof::dvc {

struct CommandOptions {
  /// The paths are pointers, data, or folders to search, all in one repository. None means the whole of the
  /// current one.
  std::vector<std::filesystem::path> paths;
  /// If it is set, it chooses among pointers, and data that is in none, by their paths from the root.
  std::function<bool(const std::filesystem::path&)> filter;
  /// Returns whether a file is data, which is reported if neither a pointer nor git has it.
  std::function<bool(const std::filesystem::path&, bool is_beside_pointer)> is_data =
      [](const std::filesystem::path&, bool) { return false; };
  /// Returns what the paths of the data that belongs with a pointer start with, or "" if there is no rule.
  std::function<std::string(const std::filesystem::path&)> data_prefix = [](const std::filesystem::path&) {
    return "";
  };
  /// This remote stands in for the default one. An output that is pinned to another is skipped, with a note.
  std::string remote;
  /// With this, `pull` discards unsaved changes, and `push` also sends what the remote has.
  bool force = false;
  int jobs = 16;
  OnProgress on_progress;
  /// It is told who has the repository's lock, before the wait for it.
  std::function<void(const std::string&)> on_waiting;
};

/// Sets up `folder` as the remote `name` of the current repository, which becomes a dvc project if it is
/// none.
Report init(const std::filesystem::path& folder, const std::string& name);

/// Saves the data in the cache, has git ignore it, and rewrites the pointers. New data that has no pin is
/// pinned to `options.remote`.
Report commit(const CommandOptions& options);

/// Finds where workspace, pointers, cache and git disagree, and the remotes too if they are asked.
Report status(const CommandOptions& options, bool asks_remotes);

/// The report is clean only if the remotes now have all that the pointers name, and the workspace has nothing
/// newer.
Report push(const CommandOptions& options);

/// The report is clean only if the workspace now has all that the pointers name. A file whose contents are
/// nowhere else is not replaced.
Report pull(const CommandOptions& options);

struct Collection {
  /// The default remote is cleaned, and not the cache. `options.remote` says so too.
  bool is_cloud = false;
  bool deletes = false;
  /// Only these commits keep their data, beside the workspace. None means all.
  std::vector<std::string> revisions;
  /// An object that is younger stays.
  std::optional<double> days;
};

/// Lists, or deletes, the objects that nothing names.
Report collect_garbage(const CommandOptions& options, const Collection& collection);

}  // namespace twinproof::dvc
