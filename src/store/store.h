// The commands on a repository's data. Each goes on past a pointer or a file that fails, and reports it; each
// throws only when it cannot start.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/report.h"

namespace twinproof::store {

struct Request {
  /// Pointers, data, or folders to search, all in one repository. None means the whole of the current one.
  std::vector<std::filesystem::path> paths;
  /// If set, only what it accepts: pointers, and .bin files in none, by their paths from the root.
  std::function<bool(const std::filesystem::path&)> filter;
  /// Stands in for the default remote. An output that is pinned to another one is skipped, with a note.
  std::string remote;
  /// Pull discards unsaved changes; push sends also what the remote has.
  bool force = false;
  int jobs = 16;
  OnProgress on_progress;
  /// Told who has the repository's lock, before the wait for it.
  std::function<void(const std::string&)> on_waiting;
};

/// Sets up `folder` as the remote `name` of the current repository, which becomes a dvc project if it is
/// none.
Report init(const std::filesystem::path& folder, const std::string& name);

/// Saves the data in the cache, has git ignore it, and rewrites the pointers. New data that has no pin is
/// pinned to the request's remote.
Report commit(const Request& request);

/// Finds where workspace, pointers, cache and git disagree, and the remotes too if they are asked.
Report status(const Request& request, bool asks_remotes);

/// Clean only if the remotes now have all that the pointers name, and the workspace has nothing newer.
Report push(const Request& request);

/// Clean only if the workspace now has all that the pointers name. A file whose contents are nowhere else is
/// not replaced.
Report pull(const Request& request);

}  // namespace twinproof::store
