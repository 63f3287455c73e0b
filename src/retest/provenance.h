// What a result depends on, so that --resume can tell whether it still holds and --baseline what changed.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "host/hash.h"
#include "report/results.h"
#include "retest/plan.h"

namespace twinproof::retest {

/// Hashes by name. A name is an absolute path, or starts with {build} or {scratch}, which move between runs.
using Dependencies = std::map<std::string, std::string>;

/// For the threads of one run.
class Provenance {
 public:
  explicit Provenance(const Plan& plan) : plan_(plan) {}

  /// The command's program, the libraries that it links, and every file that one of its arguments names.
  /// Files under `own_folder` are results, not inputs.
  Dependencies of(const host::Command& command, const std::filesystem::path& build,
                  const std::filesystem::path& own_folder);
  Dependencies of_paths(const std::vector<std::filesystem::path>& paths, const std::filesystem::path& build);

  /// Changes when any file of a build does: that covers what its programs start or load at run time.
  std::string state_of(const std::filesystem::path& build);

  /// Fixtures in {scratch} are gone by now; they follow from the commands that make them.
  bool unchanged(const Dependencies& dependencies, const std::filesystem::path& build);

 private:
  std::vector<std::filesystem::path> libraries_of(const host::Command& command,
                                                  const std::filesystem::path& program);

  const Plan& plan_;
  host::FileHashes hashes_;
  std::mutex mutex_;
  std::map<std::string, std::vector<std::filesystem::path>> libraries_;
  std::map<std::filesystem::path, std::string> states_;
};

/// In words: what differs between two runs, other than their results.
std::vector<std::string> changes_since(const report::RunResult& baseline, const report::RunResult& run);

}  // namespace twinproof::retest
