// The verdicts of one run are about one build. This notices code that changes while the run is going.
#pragma once

#include <mutex>
#include <set>

#include "kit/run/watch/provenance.h"
#include "kit/run/watch/workspace.h"

namespace twinproof::run {

/// Keeps the hash of each program, library and script at each use. It is for any thread.
class CodeWatch {
 public:
  /// Notes a use by the entry that has this folder, or by every entry of the backend if `entry` is empty.
  void saw(const Input& code, const std::string& backend, const std::string& entry);
  /// Notes that an entry has built this file itself, so that it need not stay as it is.
  void built(const Input& code);

  /// Looks at every file once more. `files` are those of the workspace now, and `builds` are by backend.
  void finish(Provenance& provenance, const Workspace& workspace, const Workspace::Files& files,
              const std::map<std::string, std::filesystem::path>& builds);
  /// After `finish`, returns a file of this entry that was not the same throughout the run.
  std::optional<std::string> changed_under(const report::EntryResult& entry) const;

  /// Returns the hashes of the code that a backend's entries used, by the name that each file has on any
  /// machine. Files in `root` are named from there.
  std::map<std::string, std::string> code_of(const std::string& backend,
                                             const std::filesystem::path& root) const;

 private:
  struct File {
    Input first;
    bool has_changed = false;
    bool is_built_here = false;
    std::set<std::pair<std::string, std::string>> users;  // backends and entries
  };

  std::mutex mutex_;
  std::map<std::string, File> files_;
  std::map<std::pair<std::string, std::string>, std::string> changed_;  // by user
};

}  // namespace twinproof::run
